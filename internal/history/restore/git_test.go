package restore

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/test/fixture/standin"
	"github.com/jetable/jetable/test/fixture/tree"
)

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "EMAIL=a@example.test", "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// asGuest runs a script in a copy of the project, and has the sandbox write what it changed.
func asGuest(t *testing.T, s *standin.Sandbox, script string) {
	t.Helper()
	scratch := t.TempDir()
	shell(t, scratch, "cp -a '"+s.Project+"/.' .; "+script)
	folder, err := nofollow.Open(scratch)
	must(t, err)
	defer folder.Close()
	must(t, folder.Walk(".", func(name string, info nofollow.Info, err error) error {
		if info.IsDir() {
			s.Mkdir(name)
		} else if !folder.Holds(name, func() (*os.File, error) { return os.Open(s.Path(name)) }) {
			content, _ := os.ReadFile(scratch + "/" + name)
			s.Write(name, string(content))
		}
		return err
	}))
}

const (
	firstCommit = "git init -q; git add .; git commit -qm first"
	guestCommit = "echo guest >f; echo guest >g; git add .; git commit -qm guest"
)

func TestGitStatusDoesNotStopUndo(t *testing.T) {
	s := start(t, files{"f": "1"})
	shell(t, s.Project, firstCommit)
	first := tree.Take(t, s.Project)
	asGuest(t, s, guestCommit)
	shell(t, s.Project, "git status") // It rewrites the index.
	asGuest(t, s, "git rm -q --cached g")
	shell(t, s.Project, "git update-index --really-refresh --force-write-index")
	clean(t)(Undo(s.Stop(), Options{}))
	tree.Take(t, s.Project).Expect(t, first)
}

func TestTheUsersCommitsSurviveUndo(t *testing.T) {
	for name, c := range map[string]struct{ before, guest, user, kept string }{
		"on top":             {firstCommit, guestCommit, "echo >mine; git add mine; git commit -qm mine; git branch mine", ".git/objects"},
		"a branch alone":     {firstCommit, guestCommit, "git branch mine", ".git/objects"},
		"guest's repository": {"true", firstCommit, "git commit -q --allow-empty -m mine; git branch mine", ".git"},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, files{"f": "1"})
			shell(t, s.Project, c.before)
			asGuest(t, s, c.guest)
			history := shell(t, s.Project, c.user+"; git log --stat mine --")
			result, err := Undo(s.Stop(), Options{})
			if err != nil || !slices.Contains(result.Kept, Problem{c.kept, string(errGitUsed)}) {
				t.Errorf("kept %q, error %v", result.Kept, err)
			}
			if after := shell(t, s.Project, "git fsck --no-dangling; git status >/dev/null; git log --stat mine --"); after != history {
				t.Errorf("the history is now\n%s", after)
			}
			expectFiles(t, s, files{"f": "1", "g": ""})
		})
	}
}
