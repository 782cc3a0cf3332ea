package view

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/test/fixture/tree"
)

func TestTheViewShowsTheNearestRule(t *testing.T) {
	home := hostpath.Resolved(t.TempDir())
	tree.Write(t, home, map[string]string{
		".cargo/bin/x": "", ".cargo/credentials.toml": "", ".nvm/versions/x": "", "notes/a": "", "notes/diary/a": "", "notes/diary/open/a": "",
		"notes/state/a": "", "notes/key": "", "project/a": "",
	})
	in := func(names ...string) (paths []string) {
		for _, name := range names {
			paths = append(paths, filepath.Join(home, name))
		}
		return paths
	}
	if err := os.Symlink(home, filepath.Join(home, "project/planted")); err != nil {
		t.Fatal(err)
	}
	v, err := newView(host{
		Getenv: func(name string) string {
			return map[string]string{"HOME": home, "PATH": ".:" + home + ":" + home + "/.cargo/bin"}[name]
		},
		Readable: in("notes", "notes/diary/open", "project/planted"), Unreadable: in(".nvm", "notes/diary", "notes/key"),
		Private: in("notes/state"), Shared: in("project"),
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{
		".": false, ".cargo/bin/x": true, ".cargo/credentials.toml": false, ".nvm/versions/x": false,
		"notes/a": true, "notes/diary/a": false, "notes/diary/open/a": true, "notes/state/a": false, "notes/key": false,
	} {
		if v.Shows(filepath.Join(home, name)) != want {
			t.Errorf("%s: shown is %t", name, !want)
		}
	}
	if !strings.HasPrefix(v.Env[0], "PATH="+home+"/.cargo/bin:") {
		t.Error(v.Env)
	}
}
