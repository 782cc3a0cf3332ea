//go:build linux

package git

import (
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

func TestAWorktreeMadeInsideWorksOnTheHost(t *testing.T) {
	b := newBox(t)
	b.Host("git init -q; git commit -q --allow-empty -m first")
	b.Must("run", "--offline", "--", "bash", "-ec", fails+`git worktree add -q .claude/worktrees/one; cd .claude/worktrees/one
		echo 1 > new; git add new; git commit -qm second; fails git switch main`)
	box.Equal(t, b.Host("cd .claude/worktrees/one; git fsck; git status -sb; git log --format=%s"), "## one\nsecond\nfirst")
}
