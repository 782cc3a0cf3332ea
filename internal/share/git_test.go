package share_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/jetable/jetable/internal/share"
)

// repository runs a script in a new repository, in the folder "project" of the one that it returns.
func repository(t *testing.T, script string) string {
	t.Helper()
	top := plant(t, tempDir(t), "project/file=f", ".gitconfig=[user]\nname=T\nemail=t@example.test\n")
	command := exec.Command("bash", "-ec", "cd project; git init -q\n"+script)
	command.Dir, command.Env = top, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + top}
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return top
}

func TestNoRequestReachesTheFileBehindAStandIn(t *testing.T) {
	top := repository(t, "mkdir -p app/keys; echo -n committed | tee app/.env > app/keys/id; git add .; echo "+secret+" | tee app/.env > app/keys/id")
	app := filepath.Join(top, "project/app")
	before := treeOf(t, app, true)
	for _, path := range []string{"app/.env", "app/keys/id", "app/keys"} {
		for _, req := range append(everything(path), rename("app", "new")) {
			plant(t, top, "project/file=f")
			g := start(t, share.Folder{Host: filepath.Dir(app), Hide: []string{"keys"}})
			if got := g.must(read("app/.env"), read("app/keys/id")).Data; string(got) != "committed" {
				t.Fatalf("the stand-in has %q", got)
			}
			_, _ = g.call(req)
			for _, name := range []string{path, "new", "new/.env", "new/id", "new/keys/id"} {
				if reply, _ := g.call(read(name)); bytes.Contains(reply.Data, []byte(secret[4:])) {
					t.Fatalf("op %d on %q showed the secret at %q", req.Op, req.Path, name)
				}
			}
			g.stop()
			treeOf(t, app, true).mustEqual(t, "the host", before)
			check(t, os.RemoveAll(filepath.Join(top, "project/new")))
		}
	}
}

func TestAStandInHasOnlyWhatTheGuestCouldRead(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		folder share.Folder
	}{
		"hidden objects":           {folder: share.Folder{Hide: []string{"objects"}}},
		"a git directory outside":  {script: "mv .git ../git; echo gitdir: ../git > .git"},
		"a link to objects":        {script: "mv .git/objects ..; ln -s ../../objects .git"},
		"objects that it borrows":  {script: "mv .git/objects ..; mkdir -p .git/objects/info; echo ../../../objects > .git/objects/info/alternates"},
		"a split index":            {script: "git update-index --split-index"},
		"a folder with shown file": {folder: share.Folder{Show: []string{"keys/public"}}},
	} {
		t.Run(name, func(t *testing.T) {
			c.folder.Host = filepath.Join(repository(t, "mkdir keys; echo k | tee keys/public > keys/id; git add .\n"+c.script), "project")
			c.folder.Hide = append(c.folder.Hide, "keys")
			start(t, c.folder).refuses(nil, read("keys/id"))
		})
	}
}

func TestTheRecordOfAForeignWorktreeCannotBeChanged(t *testing.T) {
	top := repository(t, "git add .; git commit -qm first; git worktree add -q --detach ../feature")
	const record = ".git/worktrees/feature"
	before := treeOf(t, filepath.Join(top, "project", record), false)
	for _, review := range []bool{false, true} {
		g := start(t, share.Folder{Host: filepath.Join(top, "project"), Review: review})
		for _, name := range []string{"", "/HEAD", "/index", "/gitdir", "/commondir", "/locked"} {
			g.refuses(nil, changing(record+name)...)
		}
		g.refuses(syscall.EPERM, rename(".git", "moved"), rename(".git/worktrees", "moved"), unlink(record+"/logs/HEAD"), truncate(record+"/logs/HEAD", 0))
		g.must(read(record+"/locked"), create(record+"/HEAD.lock"), write(record+"/HEAD.lock", "ref: refs/heads/other\n"))
		g.refuses(syscall.EPERM, rename(record+"/HEAD.lock", record+"/HEAD"))
		g.must(unlink(record + "/HEAD.lock"))
		g.holds()
	}
	treeOf(t, filepath.Join(top, "project", record), false).mustEqual(t, "the record", before)
}
