package share_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/share"
)

func TestGitFolders(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	setup := exec.Command("sh", "-ec", `
		git() { command git -c user.name=test -c user.email=test@example.test -c protocol.file.allow=always "$@"; }
		git init -q main; git -C main commit -q --allow-empty -m first; git -C main worktree add -q ../linked
		git clone -q --bare main bare.git; git -C bare.git worktree add -q ../of-bare
		git init -q super; git -C super submodule -q add ../main module
		mkdir plain forged forged-main; cp linked/.git forged/.git
		echo "gitdir: ../main/.git" > forged-main/.git
		mkdir -p forged-parent worktrees/x; echo "gitdir: ../worktrees/x" > forged-parent/.git; echo "$PWD/forged-parent/.git" > worktrees/x/gitdir`)
	setup.Dir, setup.Env = top, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + top}
	if out, err := setup.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for project, want := range map[string]string{
		"plain": "", "main": "", "linked": "main/.git", "of-bare": "bare.git", "super/module": "super/.git/modules/module",
		"forged": "refused", "forged-main": "refused", "forged-parent": "refused",
	} {
		folders, err := share.GitFolders(share.Folder{Host: filepath.Join(top, project), Review: true})
		got := ""
		if err != nil {
			got = "refused"
		} else if len(folders) == 1 && folders[0].GitDir && folders[0].Review {
			got = strings.TrimPrefix(folders[0].Host, top+"/")
		}
		if got != want {
			t.Errorf("%s: got %+v, %v; want %q", project, folders, err, want)
		}
	}
}
