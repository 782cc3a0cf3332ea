package settings

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/settings/pathrule"
)

func TestAHideAsPeopleTypeItHidesOrIsRefused(t *testing.T) {
	project, elsewhere := t.TempDir(), t.TempDir()
	for _, err := range []error{os.MkdirAll(project+"/secrets/key", 0o700), os.Mkdir(project+"/b", 0o700), os.Symlink(project, elsewhere+"/link"), os.Symlink("secrets", project+"/inner")} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for pattern, refusal := range map[string]string{
		"b,secrets": "", "b, secrets/key": "", "b;secrets": "", "b secrets": "", "'secrets'": "", "{b,secrets}": "", "inner/key": "", "inner": "",
		elsewhere + "/link/secrets": "", elsewhere + "/link/sec*/key": "", elsewhere + "/link/inner": "",
		"$PWD/secrets": "variables", "${PWD}/secrets": "variables", "$(pwd)/secrets": "variables", "%CD%/secrets": "variables",
		`secrets\key`: "write /", `secrets\*`: "write /", `.\secrets`: "write /", "b,../secrets": "leaves the shared folder",
	} {
		if err := os.WriteFile(filepath.Join(project, ProjectFile), []byte("hide = "+strconv.Quote(pattern)), 0o600); err != nil {
			t.Fatal(err)
		}
		s, err := Load(dirs.Dirs{Config: t.TempDir(), State: t.TempDir()}, project, nil)
		if hidden := pathrule.Covers(project, s.Hide, "secrets/key"); refusal == "" && !hidden || refusal != "" && (err == nil || !strings.Contains(err.Error(), refusal)) {
			t.Errorf("%s gave %q, %v", pattern, s.Hide, err)
		}
	}
}
