package local

import (
	"context"
	"fmt"
	"time"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/history/transcript"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/wire"
)

// Receipt implements sandbox.Recorder. It also finds the copies of servers' receipts.
func (h Host) Receipt(id, dir string) (r *receipt.Receipt, err error) {
	if id != "" {
		r, err = receipt.Find(h.Dirs.Receipts(), id)
	} else {
		r, err = receipt.Latest(h.Dirs.Receipts(), dir)
	}
	if err != nil {
		return nil, err
	}
	return r.From(dir), nil
}

// settlePatience is how long a sandbox gets to store what it has left so far.
const settlePatience = 10 * time.Second

// Fetch implements sandbox.Recorder. A sandbox that runs is asked to settle its journals.
// If it does not, its latest writes are known by their sizes and times.
func (h Host) Fetch(ctx context.Context, r *receipt.Receipt, _ *receipt.Selection) error {
	if r.On == "" && r.Running() {
		ctx, cancel := context.WithTimeout(ctx, settlePatience)
		defer cancel()
		_ = h.Named(r.Sandbox).control().Call(ctx, supervisor.Request{Settle: true})
	}
	return nil
}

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
