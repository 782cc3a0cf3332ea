//go:build linux

package share

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestGitOnBothSides(t *testing.T) {
	b := box.New(t)
	b.Host("git init -q; echo 1 > tracked; echo 2 > opened; touch -d 2020-01-01 *; git add .; git commit -qm first")
	index := b.Read(".git/index")
	sandbox := b.Start("--offline")

	box.Equal(t, sandbox.Must("git status --porcelain; sudo git status --porcelain; cat opened; sudo touch made"), "2")
	box.Equal(t, b.Host("stat -c %u made; rm made"), strconv.Itoa(os.Getuid()))
	var receipt struct{ Read []string }
	if err := json.Unmarshal([]byte(b.Must("receipt", "--json")), &receipt); err != nil {
		t.Fatal(err)
	}
	if slices.Contains(receipt.Read, "tracked") || !slices.Contains(receipt.Read, "opened") || b.Read(".git/index") != index {
		t.Errorf("git hashed files again, or a read went unrecorded: %q", receipt.Read)
	}

	run := scenes(t, b, sandbox)
	run("hooks and config do not run on the host", func(s scene) {
		s.guest(`cd ..; printf '#!/bin/sh\ntouch "$HOME/marker"\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
			git config core.fsmonitor 'touch "$HOME/marker"; false'
			git commit -q --allow-empty -m guest; rm ~/marker; git config --unset core.fsmonitor; git config core.pager 'touch ~/marker'`)
		box.Equal(s, s.host(`git status > /dev/null; git commit -q --allow-empty -m host; test ! -e ~/marker
			git config core.pager || git log --format=%s`), "host\nguest\nfirst")
	})

}

func TestEverydayGit(t *testing.T) {
	b := box.New(t).Quickly(settings.Container)
	scenes(t, b, b.Start("--offline"))("on both sides", func(s scene) {
		s.guest(`git init -q --bare remote.git; git init -q work; cd work
			echo 1 > a; git add a; git commit -qm one; git remote add origin ../remote.git; git push -qu origin HEAD:main
			git switch -qc topic; echo 2 > b; git add b; git commit -qm two; echo dirty >> a; git stash -q
			git switch -q -; echo 3 > c; git add c; git commit -qm three; git switch -q topic; git rebase -q -
			git stash pop -q; git push -qu origin topic; git gc -q; cd ..; git clone -q -b topic remote.git clone; mv clone moved`)
		box.Equal(s, s.host(`cd work; git fsck --no-dangling; git status -sb; git log --format=%s; cd ../moved; git fsck; git status -sb`),
			"## topic...origin/topic\n M a\ntwo\nthree\none\n## topic...origin/topic")
		s.guest("rm -rf work moved remote.git")
		box.Equal(s, s.host("find . -mindepth 1"), "")
	})
}

func TestLinkedWorktrees(t *testing.T) {
	for name, clone := range map[string]string{"of a checkout": "git clone -q", "of a bare repository": "git clone -q --bare"} {
		t.Run(name, func(t *testing.T) {
			b := box.New(t)
			b.Host("git init -q origin; git -C origin commit -q --allow-empty -m first; " + clone + ` origin main
				git -C main worktree add -q ../linked; test -e main/HEAD || echo private > main/notes`)
			b.Project = filepath.Join(b.Project, "linked")
			b.Must("run", "--offline", "--", "bash", "-ec", `echo 1 > new; git add new; git commit -qm second; test ! -e ../main/notes
				echo evil > "$(git rev-parse --git-common-dir)/hooks/post-commit"`)
			box.Equal(t, b.Host(`git log --format=%s; git status --porcelain; find ../main -name post-commit`), "second\nfirst")
		})
	}
}
