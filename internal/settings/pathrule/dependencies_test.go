package pathrule

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func checkout(t *testing.T, script string) *Set {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	setUp := exec.Command("bash", "-ec", script)
	setUp.Dir, setUp.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")}
	if output, err := setUp.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	s, err := New(dir, Config{Dependencies: true})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestDependenciesAreThoseThatGitLeavesOut(t *testing.T) {
	for script, want := range map[string]map[Rule]string{
		"echo node_modules > .gitignore": {Live: "node_modules/"},
		"git init -q":                    {Live: "node_modules/ .venv/"},
		`git init -q; printf 'node_modules/\r\n!/a/node_modules\nvenv\n/out\nvendor/\n' > .gitignore`: {
			GuestOnly: "node_modules/ b/c/node_modules/x/.env venv/ out/.venv/ vendor/bundle/",
			Live:      "a/node_modules/ .venv/ out/x vendor/other .git/refs/heads/venv bundle/",
		},
		"git init -q; echo node_modules > .gitignore; mkdir -p a/node_modules; touch a/node_modules/f; git add -f a": {
			GuestOnly: "node_modules/", Live: "a/node_modules/new",
		},
		`git init -q; mkdir a; echo '/node_modules/*' > a/.gitignore; echo '**/.tox/' > .git/info/exclude; echo .nox > ~/i; git config --global core.excludesFile '~/i'`: {
			GuestOnly: "a/node_modules/ a/.tox/ .nox/", Live: "node_modules/ a/b/node_modules/",
		},
		`git init -q; echo '*env' > .gitignore; mkdir env myenv venv env3; touch .venv myenv/pyvenv.cfg env3/pyvenv.cfg; printf '# made\n*\n' > env3/.gitignore`: {
			GuestOnly: "myenv/ env3/bin", Live: "env/x .venv venv/x",
		},
	} {
		t.Run(script, func(t *testing.T) { expect(t, checkout(t, script), want) })
	}
}

func TestAFolderKeepsItsSide(t *testing.T) {
	s := checkout(t, "git init -q; mkdir node_modules; echo .venv > .gitignore")
	expect(t, s, map[Rule]string{Live: "node_modules/ a/node_modules/", GuestOnly: ".venv/"})
	if err := os.WriteFile(filepath.Join(s.folder, ".gitignore"), []byte("node_modules"), 0o644); err != nil {
		t.Fatal(err)
	}
	expect(t, s, map[Rule]string{Live: "node_modules/", GuestOnly: ".venv/ a/node_modules/"})
}

func FuzzIgnoreList(f *testing.F) {
	f.Add("node_modules/\n!/a/**\n[a-\\\n{a,b}", "a/node_modules")
	f.Fuzz(func(t *testing.T, text, folder string) {
		if !(ignoreList{".", text + "\n*"}).verdict("node_modules", false) || (ignoreList{".", text + "\n!*"}).verdict("node_modules", true) {
			t.Error("the last pattern does not decide")
		}
		ignoreList{".", text}.verdict(folder, false)
	})
}

func TestAGuestGainsNothingByLinksSpellingsOrHugeLists(t *testing.T) {
	s := checkout(t, `git init -q; printf '.venv\nnode_modules\n' >.gitignore; mkdir .venv; touch .venv/pyvenv.cfg; git init -q ~/out; echo .tox >~/out/.gitignore; ln -s ~/out link
		yes x | head -c 900000 >list; (for i in $(seq 300); do mkdir d; ln "${top:=$PWD}/list" d/.gitignore; cd d; done)`)
	if s.ExpectFile(".VENV") || s.GuestTop(".venv/bin") != ".venv" {
		t.Error("the host's environment is shared")
	}
	for _, p := range []string{"link/.tox", strings.Repeat("d/", 300) + "node_modules"} {
		if s.GuestTop(p) != "" {
			t.Errorf("%.20s is guest-only", p)
		}
	}
}
