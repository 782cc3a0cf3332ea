//go:build linux

package serve

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/internal/serve/service/local"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/sdk"
)

// serveTemplates starts a server whose project has files to copy, and whose other tenant may store two things.
func serveTemplates(t *testing.T, b *box.Box, flags ...string) *sdk.Server {
	b.Write("keys", "other "+otherKey+" max-stored=2\n")
	b.Write("app/bin/tool", "echo tool\n")
	return sdk.Serve(t, b, append(flags, "--keys", "keys", "--pool", "0")...)
}

// withTemplates runs a script, after the part that those of testdata/templates share.
func withTemplates(t *testing.T, s *sdk.Server, script string, env ...string) string {
	t.Helper()
	return s.Run(t, templateScript(t, "common")+script, append(env, "OTHER_KEY="+otherKey, "PROJECT="+s.Box.Project)...)
}

func templateScript(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "templates", name+".mjs"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// stored returns the server's machines and snapshots, and its builds' records, logs and uploads.
func stored(s *sdk.Server) []string {
	home := local.Home(s.Box.Dirs())
	machines, _ := filepath.Glob(filepath.Join(home.Sandboxes(), "*"))
	files, _ := filepath.Glob(filepath.Join(home.State, "templates", "tenant-*", "*", "*"))
	return append(machines, files...)
}

func TestTemplate(t *testing.T) {
	s := serveTemplates(t, box.New(t))
	withTemplates(t, s, templateScript(t, "build"))
	if left := stored(s); len(left) > 0 {
		t.Error(left)
	}
}
