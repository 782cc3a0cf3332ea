//go:build linux

package agents

import (
	"fmt"
	"testing"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/test/fixture/box"
)

// awaitEnd waits until the agent has said that a turn has ended.
func awaitEnd(t *testing.T, b *box.Box, number int) {
	t.Helper()
	r, err := receipt.Latest(b.Dirs().Receipts(), b.Project)
	if err != nil {
		t.Fatal(err)
	}
	box.Await(t, fmt.Sprint("the end of turn ", number), func() (ended bool) {
		_ = r.Entries(func(e receipt.Entry) { ended = ended || e.Turn != nil && e.Turn.End && e.Turn.Number == number })
		return ended
	})
}

// ownHook is the user's settings, with a hook that makes the file .hooked at an event that jetable has one for too.
func ownHook(event string) string {
	return `{"hooks": {"` + event + `": [{"hooks": [{"type": "command", "command": "touch .hooked"}]}]}}`
}
