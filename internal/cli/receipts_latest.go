package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/remote"
)

// A search says which of a folder's receipts a command means when it is given no ID.
type search struct {
	// matters reports whether the command has any business with a receipt.
	matters func(*receipt.Receipt) (bool, error)
	// fetches says that a server may be asked for all of a sandbox's changes, to find that out.
	fetches bool
	// takesBack says that the command may mean a sandbox that was started with --from, while that runs or once it was applied.
	takesBack bool
}

// latestThatMatters goes back from the folder's latest receipt, and names the one that it
// chooses. It never passes one that it cannot judge. If none matters, it returns the latest.
// With fetched, that receipt is up to date.
func (a *app) latestThatMatters(cmd *cobra.Command, latest *receipt.Receipt, s search) (r *receipt.Receipt, fetched bool, err error) {
	server, given, _ := onFlag(cmd)
	var fallback *receipt.Receipt
	for _, r := range append([]*receipt.Receipt{latest}, latest.Before()...) {
		if server != "" && r.On != server || r.Source != "" && (!s.takesBack || !r.Running() && !r.WasApplied()) {
			continue
		}
		if r.Race != "" && r.Source == "" {
			if r, err = meantAttempt(r, s); err == nil {
				a.nameReceipt(r, fallback != nil)
			}
			return r, false, err
		}
		fallback = cmp.Or(fallback, r)
		matters, err := s.matters(r)
		awaited := err == nil && !matters && remote.Awaited(r)
		if fetched = awaited && s.fetches && (!given || server != ""); fetched {
			if err := fetch(cmd.Context(), a.choose(r.On), r, nil); err != nil {
				return nil, false, fmt.Errorf("receipt %s: %w", r.ID, err)
			}
			matters, err = s.matters(r)
		}
		if matters || err != nil || awaited && !fetched {
			a.nameReceipt(r, r != fallback)
			return r, fetched, nil
		}
	}
	if fallback == nil {
		return nil, false, fmt.Errorf("the sandboxes of this folder were started with --from, and have to be named, as in `%s %s`", cmd.CommandPath(), latest.ID)
	}
	return fallback, false, nil
}

// meantAttempt returns the best of a race's attempts, or to take one back, the one that was applied.
func meantAttempt(latest *receipt.Receipt, s search) (*receipt.Receipt, error) {
	for _, r := range append([]*receipt.Receipt{latest}, latest.Before()...) {
		if s.takesBack && r.Race == latest.Race && r.WasApplied() {
			return r, nil
		}
	}
	return latest.Best()
}

func (a *app) nameReceipt(r *receipt.Receipt, passedSome bool) {
	text := "receipt " + r.ID + ", of " + printable.Word(r.Sandbox)
	if r.Agent != "" {
		text += " (" + printable.Line(r.Agent) + ")"
	}
	if r.On != "" {
		text += " on " + r.On
	}
	if text += r.LastStart().Local().Format(", started Jan 2 15:04"); passedSome {
		text += "; later sandboxes changed nothing"
	}
	a.say(text)
}
