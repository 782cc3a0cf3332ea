package local

import (
	"context"
	"fmt"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/history/transcript"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/wire"
)

// Receipt implements sandbox.Recorder. It also finds the copies of servers' receipts.
func (h Host) Receipt(id, dir string) (*receipt.Receipt, error) {
	if id != "" {
		return receipt.Find(h.Dirs.Receipts(), id)
	}
	return receipt.Latest(h.Dirs.Receipts(), dir)
}

// Fetch implements sandbox.Recorder. Supervisors here write their receipts themselves.
func (Host) Fetch(context.Context, *receipt.Receipt, *receipt.Selection) error { return nil }

// Ended implements sandbox.Recorder.
func (h Host) Ended(_ context.Context, name string) (ending sandbox.Ending, id string, ok bool) {
	r, err := receipt.Find(h.Dirs.Receipts(), name)
	if err != nil {
		return ending, "", false
	}
	ending, ok = sandbox.EndingOf(r)
	return ending, r.ID, ok
}

// Events implements sandbox.Recorder.
func (Host) Events(ctx context.Context, r *receipt.Receipt, follow bool, each func(receipt.Entry)) error {
	if follow {
		return r.Follow(ctx, each)
	}
	return r.Entries(each)
}

// Log implements sandbox.Recorder.
func (Host) Log(ctx context.Context, r *receipt.Receipt, follow bool, show func(wire.Kind, []byte) error) error {
	if !transcript.Exists(r.Dir) {
		return fmt.Errorf("%s has no log: output is kept only with -d or --keep; `jetable logs --network %[1]s` shows its connections", printable.Word(r.Sandbox))
	}
	return transcript.Read(ctx, r.Dir, func() bool { return follow && r.Running() }, show)
}
