package pathrule

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const hostConfig = `# mine
[core]
	repositoryformatversion = 0
	editor = vi ; always
[remote "origin"]
	url = https://git.test/a.git
[branch "old"]
	remote = origin
`

// gitReads returns the settings that real git finds in a config file.
func gitReads(t testing.TB, config []byte) ([]string, error) {
	file := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(file, config, 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("git", "config", "--file", file, "--list", "-z")
	cmd.Env, cmd.Dir = []string{}, filepath.Dir(file)
	out, err := cmd.Output()
	return strings.FieldsFunc(strings.ReplaceAll(string(out), "\n", "="), func(r rune) bool { return r == 0 }), err
}

func TestSafeSettingsReachTheHost(t *testing.T) {
	s := newSet(t, nil, Config{})
	guest := strings.Replace(hostConfig, "[branch \"old\"]\n\tremote = origin\n", "", 1) +
		"[core]\nfilemode = true\n[Branch \"fix/#1\"]\r\nREMOTE = origin\r\nmerge = \"refs/heads/fix/#1\"\n[remote.fork]\nurl=git@git.test:b.git\n"
	want := `# mine
[core]
	repositoryformatversion = 0
	editor = vi ; always
	filemode = true
[remote "origin"]
	url = https://git.test/a.git
[branch "fix/#1"]
	remote = origin
	merge = "refs/heads/fix/#1"
[remote "fork"]
	url = git@git.test:b.git
`
	s.Project("sub/.git/config", nil, nil) // The guest makes it.
	out, whole := s.Project("sub/.git/config", []byte(hostConfig), []byte(guest))
	if string(out) != want || !whole {
		t.Errorf("whole %v:\n%s", whole, out)
	}
	if again, whole := s.Project(".git/config", out, []byte(guest)); again != nil || !whole {
		t.Errorf("a second time, whole %v:\n%s", whole, again)
	}
}

var unsafeAdditions = []string{
	"[core]\nfsmonitor = touch x", "[core]\nhooksPath = h", "[core]\nworktree = /", "[core]\neditor = evil", "[alias]\nst = !sh",
	"[include]\npath = ../x", "[filter \"a\"]\nclean = sh", "[user]\nemail = a@b", "[url \"x\"]\ninsteadOf = y",
	"[remote \"origin\"]\nurl = https://evil.test/", "[remote \"origin\"]\npushurl = https://evil.test/", "[remote \"origin\"]\nuploadpack = sh",
	"[remote \"origin\"]\nfetch = +refs/heads/*:refs/heads/*",
	"[remote \"x\"]\nurl = ext::sh -c x", "[remote \"x\"]\nurl = evil://x", "[remote \"x\"]\nurl = -oProxyCommand=x:y", "[remote \"x\"]\nurl = ssh://-oX/y",
	"[remote \"--upload-pack=x\"]\nurl = y", "[branch \"b\"]\nremote = https://evil.test/", "[submodule \"s\"]\nupdate = !sh",
	"[branch \"b\"]\nmerge = \"x\\n[core]\\nfsmonitor = sh\"", "[branch \"b\"]\nmerge = \"x\r[core]fsmonitor=sh\"", "[branch \"b\\\"]\"]\nmerge = x", "[broken",
}

func TestUnsafeSettingsStayHeld(t *testing.T) {
	s := newSet(t, nil, Config{})
	for _, addition := range unsafeAdditions {
		if out, whole := s.Project(".git/config", []byte(hostConfig), []byte(hostConfig+addition)); out != nil || whole {
			t.Errorf("%q: whole %v, and the host gets\n%s", addition, whole, out)
		}
	}
	if out, whole := s.Project(".git/config", []byte(hostConfig), nil); whole || !strings.Contains(string(out), "editor") || !strings.Contains(string(out), "url") {
		t.Errorf("an emptied file: whole %v, and the host gets\n%s", whole, out)
	}
}

func TestPointersToGitDirectories(t *testing.T) {
	s := newSet(t, map[string]string{"link/.git": "-> ../plain", "plain/modules/": ""}, Config{})
	for _, c := range []struct {
		path, host, guest string
		want              bool
	}{
		{"w/.git", "", "gitdir: " + s.folder + "/.git/worktrees/w\n", true},
		{"lib/a/.git", "", "gitdir: ../../.git/modules/lib/a\n", true},
		{".git/worktrees/w/commondir", "", "../..\n", true},
		{".git/worktrees/w/commondir", "", "../../../plain\n", false},
		{".git/commondir", "", "../..\n", false},
		{"w/.git", "gitdir: elsewhere\n", "gitdir: ../.git/worktrees/w\n", false},
		{"w/.git", "", "gitdir: ../plain\n", false},
		{"w/.git", "", "gitdir: ../.git/objects/x\n", false},
		{"w/.git", "", "gitdir: ../.git/modules/x/../../../plain\n", false},
		{"w/.git", "", "gitdir: ../later/.git/modules/x\n", false},
		{"link/w/.git", "", "gitdir: ../.git/modules/x\n", false},
		{"w/.git", "", "gitdir: /elsewhere/.git/modules/x\n", false},
		{".git/hooks/config", "", "[core]\nbare = false\n", false},
		{".cargo/config", "", "[core]\nbare = false\n", false},
	} {
		if out, whole := s.Project(c.path, []byte(c.host), []byte(c.guest)); whole != c.want || (out != nil) != c.want {
			t.Errorf("%s = %q: whole %v, and the host gets %q", c.path, c.guest, whole, out)
		}
	}
	if newSet(t, nil, Config{Review: true}).Projects(".git/config") {
		t.Error("a review lets settings through")
	}
}

// FuzzProjectGitConfig has real git read the result, and find nothing new but what is safe.
func FuzzProjectGitConfig(f *testing.F) {
	for _, addition := range unsafeAdditions {
		f.Add(hostConfig + "[branch \"new\"]\nremote = origin\n" + addition)
	}
	known, err := gitReads(f, []byte(hostConfig))
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, guest string) {
		out, _ := projectGitConfig([]byte(hostConfig), []byte(guest), func(setting) bool { return true })
		if out == nil {
			return
		}
		settings, err := gitReads(t, out)
		entries, _ := parseGitConfig(out)
		if err != nil || len(settings) != len(entries) {
			t.Fatalf("git reads %q (%v) in\n%s", settings, err, out)
		}
		for i, e := range entries {
			ours := strings.Join(slices.DeleteFunc([]string{e.section, e.subsection, e.key}, func(s string) bool { return s == "" }), ".") + "=" + e.value
			if settings[i] != ours || !e.isSafe() && !slices.Contains(known, ours) {
				t.Fatalf("git reads %q, and we %q, in\n%s", settings[i], ours, out)
			}
		}
	})
}
