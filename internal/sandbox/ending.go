package sandbox

import (
	"context"

	"github.com/jetable/jetable/internal/history/receipt"
)

// Halt is Stop at the user's wish. how may ask to save it, or to kill it.
func Halt(ctx context.Context, s Sandbox, how Stop) (Ending, error) {
	how.Code, how.Reason = StatusStopped, "the sandbox was stopped"
	if how.Save {
		how.Reason = "the sandbox was saved"
	}
	if r := s.Record(); r.Detached && r.Command == "" { // nothing is cut short
		how.Code = r.Status
	}
	return s.Stop(ctx, how)
}

// EndingOf says how a receipt's sandbox last ended, unless it runs or was killed.
func EndingOf(r *receipt.Receipt) (ending Ending, ok bool) {
	_ = r.Entries(func(e receipt.Entry) {
		if e.Exit != nil {
			ending, ok = Ending{Code: e.Exit.Code, Reason: e.Exit.Reason}, true
		} else if e.Start {
			ok = false
		}
	})
	return ending, ok
}
