//go:build linux

package agents

import (
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/model"
)

func TestClaudeCodeWorksInAWorktreeOfItsOwn(t *testing.T) {
	b := box.New(t).Quickly(settings.GVisor)
	b.Env = append(b.Env, "ANTHROPIC_API_KEY="+key)
	b.Host(`git init -qb main; mkdir .vscode; echo {} > .vscode/settings.json; echo .claude/worktrees > .gitignore; git add .; git commit -qm start`)
	serveModel(t, model.Run("echo hello > greeting; git add .; git commit -qm greet"), model.Say("Greeted."))

	holds(t, "the output", b.Must("claude", "--", "--worktree", "feature", "-p", "Greet."), "Greeted.")
	const look = "git fsck --no-dangling; git status --porcelain; git log -1 --format=%s; "
	box.Equal(t, b.Host(look+"cd .claude/worktrees/feature;"+look+"git show --format= --name-only"), "start\ngreet\ngreeting")
}
