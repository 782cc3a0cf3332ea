//go:build linux && slow

// Package mirrors has real clients install from this computer's own registries, so it keeps the real network.
package mirrors

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestMain(m *testing.M) { os.Exit(box.With(m.Run, box.Tools())) }

func TestRealRegistriesWithNoFlag(t *testing.T) {
	b := box.New(t).Online()
	for _, name := range []string{"GOPROXY", "GOSUMDB"} {
		b.Env = append(b.Env, name+"="+os.Getenv(name))
	}
	s := b.Start("--image", box.ToolsImage)
	for _, c := range []struct{ client, script, name, version string }{
		{"npm", `npm install is-odd@3.0.1 pnpm@10 yarn@1 && node -e 'require("is-odd")'`, "is-odd", "3.0.1"},
		{"pnpm", `node ../npm/node_modules/pnpm/bin/pnpm.cjs add ms@2.1.3 && node -e 'require("ms")'`, "ms", "2.1.3"},
		{"yarn", `node ../npm/node_modules/yarn/bin/yarn.js add bytes@3.1.2 && node -e 'require("bytes")'`, "bytes", "3.1.2"},
		{"go", `go mod init a && go get github.com/BurntSushi/toml@v1.4.0 && go mod verify`, "github.com/BurntSushi/toml", "v1.4.0"},
		{"apt", `sudo apt-get update && sudo apt-get install -y hello && hello`, "hello", ""},
	} {
		t.Run(c.client, func(t *testing.T) {
			s.For(t).Must("mkdir /tmp/" + c.client + "; cd $_; " + c.script)
			var report receipt.Report
			if err := json.Unmarshal([]byte(b.For(t).Must("receipt", "--json")), &report); err != nil {
				t.Fatal(err)
			}
			if !slices.ContainsFunc(report.Packages, func(p receipt.Package) bool { return p.Name == c.name && (p.Version == c.version || c.version == "") }) {
				t.Errorf("the receipt lists %+v", report.Packages)
			}
		})
	}
}
