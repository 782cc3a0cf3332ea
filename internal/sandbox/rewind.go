package sandbox

import (
	"context"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/history/restore"
)

// Redo takes back the last undo or rewind of a receipt, and unless it is given paths, what that did to a machine or on a server.
func Redo(ctx context.Context, host Recorder, r *receipt.Receipt, options restore.Options) (out Outcome, err error) {
	way, err := restore.LastReturn(r)
	if err != nil {
		return out, err
	} else if way != nil && options.Paths == nil {
		return host.Rewind(ctx, r, Rewind{Redo: true, Force: options.Force})
	}
	out.Files, err = restore.Redo(r, options)
	return out, err
}
