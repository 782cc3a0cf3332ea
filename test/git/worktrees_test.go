//go:build linux

package git

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// otherWorktrees makes two beside the project: one on a branch, and one whose commit and staged file nothing else needs.
const otherWorktrees = `git init -q; echo 1 > code; git add .; git commit -qm first; git worktree add -q ../feature; git worktree add -q --detach ../loose
	cd ../loose; echo committed > only; git add .; git commit -qm loose; echo staged > only; git add .`

func TestOtherWorktreesStayWhole(t *testing.T) {
	for name, c := range map[string]struct {
		start string
		flags []string
	}{
		"from the main checkout":    {start: "project"},
		"from a linked worktree":    {start: "mine"},
		"with one shared read-only": {start: "project", flags: []string{"--share", "../loose:ro"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			b.Host(otherWorktrees + "; git worktree add -q ../mine main^0")
			b.Project = filepath.Join(b.Project, "..", c.start)
			b.Start(append(c.flags, "--offline")...).Must(fails + `records=$(git rev-parse --git-common-dir)/worktrees
				git worktree prune; git reflog expire --expire=now --all; git gc -q --prune=now; git branch -m feature renamed
				fails git worktree remove -ff ../loose; fails git worktree unlock ../feature
				fails rm -rf $records/loose; fails mv $records/loose $records/moved; fails mv $records $records.old
				fails cp code $records/loose/index; fails ln $records/loose/HEAD link; fails sed -i s/^/0/ $records/loose/HEAD
				git worktree add -q /tmp/removed; git worktree remove /tmp/removed
				git worktree add -q /tmp/pruned; rm -r /tmp/pruned; git worktree prune; git gc -q --prune=now`)
			box.Equal(t, b.Host(`cd ../loose; git fsck --no-dangling; git show HEAD:only :only; git -C ../feature status -sb
				ls ../project/.git/worktrees; find ../project/.git -name locked`), "committed\nstaged\n## renamed\nfeature\nloose\nmine")
		})
	}
}

func TestAWorktreeThatTheUserAddsLaterStaysWhole(t *testing.T) {
	b := newBox(t)
	b.Host(otherWorktrees)
	sandbox := b.Start("--offline")
	sandbox.Must("git worktree list")
	b.Host("git worktree add -q ../later; rm -r ../feature")
	box.Await(t, "the lock", func() bool { return sandbox.Sh("git worktree list | grep later.*locked").Status == 0 })
	sandbox.Stop()
	b.Must("run", "--offline", "--", "git", "worktree", "prune")
	box.Equal(t, b.Host("ls .git/worktrees"), "later\nloose")
}

// trackedSettings commits files that are held: by their names, and because git's settings name their folder.
const trackedSettings = `git init -q; mkdir -p .claude/hooks .vscode checks; echo {} | tee .claude/settings.json > .vscode/settings.json; : > .vscode/empty
	printf '#!/bin/sh\n' | tee .claude/hooks/stop > checks/pre-commit; chmod +x .claude/hooks/stop checks/pre-commit
	echo .claude/worktrees > .gitignore; git config core.hooksPath checks; git add .; git commit -qm first`

func TestAWorktreeMadeInsideWorksOnTheHost(t *testing.T) {
	b := newBox(t)
	b.Host(trackedSettings)
	result := b.Run("run", "--offline", "--", "bash", "-ec", `git worktree add -q .claude/worktrees/gone; git worktree remove .claude/worktrees/gone
		git worktree add -q .claude/worktrees/first -b one; git worktree move .claude/worktrees/first .claude/worktrees/one
		cd .claude/worktrees/one; echo 1 > new; git add new; git commit -qm second`)
	if result.Status != 0 || strings.Contains(result.Stderr, "apply") {
		t.Errorf("it failed, or something is held: %v", result)
	}
	box.Equal(t, b.Host("ls .claude/worktrees; cd .claude/worktrees/one; git fsck; git status -sb; git log --format=%s"), "one\n## one\nsecond\nfirst")
}

func TestAWorktreeMadeInsideRunsNothingOfTheGuestsOnTheHost(t *testing.T) {
	b := newBox(t)
	b.Host(trackedSettings)
	b.Must("run", "--offline", "--", "bash", "-ec", `plant() { printf '#!/bin/sh\ntouch ~/planted\n' > $1; chmod +x $1; }
		git worktree add -q after; plant after/checks/pre-commit; plant after/checks/post-commit; plant after/.claude/hooks/stop
		mkdir -p before/checks; plant before/checks/pre-commit; cp after/.git before/.git`)
	box.Equal(t, b.Host(`for dir in after before; do git -C $dir commit -q --allow-empty -m host; done
		test ! -e ~/planted; grep -rl planted after || git -C after status --porcelain`), "")
}
