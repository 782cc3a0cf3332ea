package local

import (
	"context"
	"fmt"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
)

// Rewind implements sandbox.Recorder.
func (h Host) Rewind(ctx context.Context, r *receipt.Receipt, w sandbox.Rewind) (out sandbox.Outcome, err error) {
	if r.On != "" {
		return out, fmt.Errorf("receipt %s is of a sandbox on %s, which does its rewinding; leave out --on", r.ID, r.On)
	}
	turns, err := r.Turns()
	if err != nil {
		return out, err
	} else if w.Turn < 0 || w.Turn >= len(turns) {
		return out, fmt.Errorf("%s has no turn %d: its last is %d; `jetable turns %[1]s` lists them", printable.Word(r.Sandbox), w.Turn, len(turns)-1)
	}
	s, state := h.sandboxOf(ctx, r)
	if s != nil && (w.Turn > 0 || w.Redo) { // an older jetable's sandbox has only turn 0, and cannot be asked
		if out, err = s.change(ctx, sandbox.Change{Rewind: &w}); err != nil || out.Undo != "" {
			if err == nil && out.Notice == "" && s.State() == sandbox.Saved {
				out.Notice = fmt.Sprintf("%s is not running; `jetable start %[1]s` resumes it from there", r.Sandbox)
			}
			return out, err
		}
	}

	_ = h.Fetch(ctx, r, nil)
	defer h.Fetch(ctx, r, nil) //nolint:errcheck // It only asks a running sandbox to look.
	if options := (restore.Options{Force: w.Force}); w.Redo {
		out.Files, err = restore.Redo(r, options)
	} else {
		out.Files, err = restore.Rewind(r, turns[w.Turn].End, options)
	}
	out.Notice = "only files and conversation go back, not memory or disk: " + whyNoMachine(r, state, turns[w.Turn], w.Redo)
	if out.Files.Conversation && (state == sandbox.Running || state == sandbox.Saved) {
		out.Notice += "\nif the agent is still open, it remembers the conversation as it was; quit it, and start it again with its own --continue or resume"
	}
	return out, err
}

// sandboxOf returns the sandbox that writes a receipt, or nil and Gone.
func (h Host) sandboxOf(ctx context.Context, r *receipt.Receipt) (*Sandbox, sandbox.State) {
	s, err := h.Get(r.Sandbox)
	if err != nil || s.record.Receipt != r.ID {
		return nil, sandbox.Gone
	}
	state := s.awaitSettled(ctx)
	if state != sandbox.Running && !s.record.Keep {
		return nil, sandbox.Gone
	}
	return s, state
}

func whyNoMachine(r *receipt.Receipt, state sandbox.State, t receipt.Turn, redo bool) string {
	switch {
	case !settings.Wall(r.Isolation).Has(settings.Saves):
		return "the " + printable.Word(r.Isolation) + " wall takes no snapshot"
	case state == sandbox.Gone:
		return "the sandbox has ended"
	case redo:
		return "the snapshot from before the rewind has been removed"
	case t.Prompt == "":
		return fmt.Sprintf("turn %d was no prompt to an agent, and has no snapshot", t.Number)
	}
	return fmt.Sprintf("turn %d has no snapshot; the last %d have one, unless they were interrupted or the disk was full", t.Number, supervisor.TurnsKept)
}
