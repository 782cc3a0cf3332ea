//go:build linux

package receipt

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

// ran runs a script in a sandbox, and returns its receipt's ID.
func ran(t *testing.T, b *box.Box, script string) string {
	t.Helper()
	b.Must("run", "--", "sh", "-ec", script)
	return receiptOf(t, b).ID
}

func TestWithNoIDItIsTheLatestThatChangedSomething(t *testing.T) {
	b := repository(t).Behind(settings.Process, "")
	first := ran(t, b, "echo first >one")
	agent := ran(t, b, "echo agent >two; echo held >.envrc")
	b.Host("touch README")
	ran(t, b, "git status")
	box.Equal(t, fmt.Sprint(receiptOf(t, b).Changed), "[{.git/index modified false}]")
	idle := ran(t, b, "echo brief >three; rm three")

	diff := b.Run("diff")
	if expect(t, diff, 0, "+agent", "+held"); !strings.HasPrefix(diff.Stderr, "jetable: receipt "+agent) || strings.Count(diff.Stderr, "\n") != 1 {
		t.Errorf("it is not named in one line: %v", diff)
	}
	box.Equal(t, receiptOf(t, b).ID, idle)
	expect(t, b.Run("apply"), 0, agent, "applied 1 change")
	expect(t, b.Run("apply"), 0, agent+" holds nothing")
	expect(t, b.Run("undo"), 0, agent, "restored")
	expect(t, b.Run("undo"), 0, agent+" has nothing to undo", "jetable undo "+first)
	box.Equal(t, b.Host("cat one .envrc; test ! -e two"), "first\ntrue")
}

func TestRemovingAReceipt(t *testing.T) {
	b := box.New(t).Behind(settings.Process, "")
	first, holding := ran(t, b, "echo first >one"), ran(t, b, "echo held >.envrc")
	running := b.Start()
	expect(t, b.Run("receipt", "--rm"), 125, "needs a receipt's ID")
	expect(t, b.Run("receipt", "--rm", "--force", running.Receipt), 125, "runs or is kept")
	running.Stop()
	expect(t, b.Run("receipt", "--rm", running.Receipt), 0, "removed")
	expect(t, b.Run("receipt", "--rm", holding), 125, "holds .envrc", "--force")
	expect(t, b.Run("receipt", "--rm", "--force", holding), 0, "removed")
	box.Equal(t, receiptOf(t, b).ID, first)
	box.Equal(t, b.Host("cat one; find "+b.Dirs().Receipts()+" -name '*"+holding+"*'"), "first")
}

func TestUndoDataNeverGoesInSilence(t *testing.T) {
	b := box.New(t).Behind(settings.Process, "")
	old, idle := ran(t, b, "echo old >one"), ran(t, b, "true")
	b.Host("find " + b.Dirs().Receipts() + " -exec touch -d '40 days ago' {} +")
	daily := b.Run("run", "--", "touch", "two")
	if expect(t, daily, 0, "removed old undo data of "+b.Project+": "+old); strings.Contains(daily.Stderr, idle) {
		t.Errorf("%s had none: %v", idle, daily)
	}
	latest := receiptOf(t, b).ID
	b.Env = append(b.Env, "XDG_DATA_HOME="+t.TempDir()) // gc --all also removes images
	expect(t, b.Run("gc", "--all", "--dry-run"), 0, "would remove old undo data", latest)
	expect(t, b.Run("gc", "--all"), 0, "removed old undo data", latest)
}
