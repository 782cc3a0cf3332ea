//go:build linux

package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
)

func application() string { return filepath.Join(box.Store(), "peers", "application") }

// The need lays out an application's real packages as their registry does, and points its lockfile at npm.test.
func init() {
	needs = append(needs, func() error {
		const script = `test -d "$0/site" && exit; mkdir -p "$0"; cd "$0"
			npm install --prefix . --cache cache --ignore-scripts --no-audit --no-fund express@5 eslint@9 typescript@5
			node -e '
				const lock = require("./package-lock.json")
				for (const [key, p] of Object.entries(lock.packages).filter(([key]) => key)) {
					const name = key.split("node_modules/").pop(), file = name + "/-/" + path.basename(name) + "-" + p.version + ".tgz"
					const sum = Buffer.from(p.integrity.slice(7), "base64").toString("hex").replace(/(..)(..)/, "$1/$2/")
					fs.cpSync("cache/_cacache/content-v2/sha512/" + sum, "draft/" + file)
					p.resolved = "https://npm.test/" + file
				}
				fs.writeFileSync("package-lock.json", JSON.stringify(lock))'
			mv draft site`
		if output, err := exec.Command("sh", "-ec", script, application()).CombinedOutput(); err != nil {
			return fmt.Errorf("get an application's packages: %w: %s", err, output)
		}
		return nil
	})
}

func BenchmarkPackageCache(t *testing.B) {
	b := box.New(t)
	internet.InNamespace(t, filepath.Dir(box.Roots())).Site("npm.test", http.FileServer(http.Dir(application()+"/site")))
	b.Env = append(b.Env, "npm_config_registry=https://npm.test")
	fetched := func() (megabytes float64) {
		b.Project = t.TempDir()
		b.Host("cp " + application() + "/package*.json .")
		b.Must("run", "--", "sh", "-ec", "npm ci; test -f node_modules/typescript/lib/tsc.js")
		var report receipt.Report
		if err := json.Unmarshal([]byte(b.Must("receipt", "--json")), &report); err != nil {
			t.Fatal(err)
		}
		for _, host := range report.Network {
			megabytes += float64(host.Received) / 1e6
		}
		return megabytes
	}
	first := fetched()
	figure{what: "a second npm ci, in a new sandbox, fetches", unit: "MB", ours: fetched(), peer: "the first", theirs: first, atMost: 0.05}.print()
}
