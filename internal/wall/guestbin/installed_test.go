package guestbin

import (
	"path/filepath"
	"runtime"
	"testing"

	"github.com/jetable/jetable/test/fixture/tree"
)

func TestEachKindOfInstallation(t *testing.T) {
	native := name + "-" + runtime.GOARCH
	for kind, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"build":          {map[string]string{"bin/jetable": ""}, "bin/" + name},
		"linked archive": {map[string]string{"bin/jetable": "-> ../opt/jetable", "opt/jetable": ""}, "opt/" + native},
		"package":        {map[string]string{"bin/jetable": ""}, "libexec/jetable/" + native},
		"Homebrew":       {map[string]string{"bin/jetable": "-> ../Cellar/1/bin/jetable", "Cellar/1/bin/jetable": ""}, "Cellar/1/libexec/jetable/" + native},
	} {
		dir, err := filepath.EvalSymlinks(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		c.files[c.want] = ""
		tree.Write(t, dir, c.files)
		self := filepath.Join(dir, "bin/jetable")
		if got, _ := Beside(self, runtime.GOARCH); got != filepath.Join(dir, c.want) {
			t.Errorf("%s: found %q", kind, got)
		}
		if got, ok := Beside(self, "riscv64"); ok {
			t.Errorf("%s: took %s for another architecture", kind, got)
		}
	}
}
