package remote

import (
	"context"
	"errors"
	"fmt"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
)

// Rewind implements sandbox.Recorder. It changes the server's copy, and none of the user's files.
func (h *Host) Rewind(ctx context.Context, r *receipt.Receipt, w sandbox.Rewind) (out sandbox.Outcome, err error) {
	t, err := Of(r)
	if err != nil {
		return out, err
	}
	place, err := restore.PlaceOf(r)
	if err != nil {
		return out, err
	}
	var found link.Listed
	if !t.Done {
		if found, err = call[link.Listed](ctx, h, link.Request{Name: r.Sandbox, Find: &link.Find{}}); err != nil && !isRefusal(err) {
			return out, err
		}
	}
	if found.Task != t.ID {
		gone := fmt.Sprintf("%s has ended on %s, where only a sandbox that runs or is kept can be rewound", r.Sandbox, h.name)
		if w.Redo { // the next is to find the undo before it
			return out, errors.Join(errors.New(gone+", so its last rewind stays"), place.Settle(true))
		}
		return out, fmt.Errorf("%s; `jetable apply %s -- PATH` takes only some of its changes", gone, r.ID)
	}
	out, err = call[sandbox.Outcome](ctx, h, link.Request{Name: r.Sandbox, Change: &sandbox.Change{Rewind: &w}})
	switch out.Notice = Hint(h.name, out.Notice); {
	case err != nil, !w.Redo && !out.Changed():
		return out, err
	case w.Redo:
		return out, place.Settle(len(out.Files.Kept)+len(out.Files.Failed) == 0)
	}
	return out, place.Note(restore.Return{})
}
