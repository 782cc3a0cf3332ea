package restore

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/disk"
)

// Undo takes back what a sandbox changed on the host, and what was applied from it.
// With options.During it takes back what the sandbox did then, held changes included.
func Undo(r *receipt.Receipt, options Options) (Result, error) {
	whole := len(options.During) == 0
	if whole && options.Paths == nil {
		held.Withdraw(r.Dir)
	}
	return reverse(r, options, goal{whole: whole, partly: whole, plan: func(h *journal.History, held bool) (o journal.Outcome) {
		if held && whole {
			return o
		}
		picked := func(e *journal.Entry) bool {
			return whole || e.Source.Author == journal.Sandbox && e.During(options.During)
		}
		if slices.ContainsFunc(h.Entries, picked) { // What an undo that was cut short left goes too.
			o.Plan = h.Plan(held, func(e *journal.Entry, stands bool) bool {
				return stands && !picked(e) && e.Source.Author != journal.Undo
			})
		}
		return o
	}})
}

// Rewind takes the shared folders, the held changes and the agent's conversation to what the
// sandbox had made of them at a mark. Others' edits stay, and so does what has been applied.
func Rewind(r *receipt.Receipt, to journal.Mark, options Options) (Result, error) {
	here, err := r.Arrival(to)
	if err != nil {
		return Result{}, err
	}
	return reverse(r, options, goal{conversation: true, partly: true, plan: func(h *journal.History, held bool) journal.Outcome {
		then := h.Standing(here)
		return journal.Outcome{Plan: h.Plan(held, func(e *journal.Entry, stands bool) bool {
			return then[e] && e.Origin.Made <= to && e.Source.Author != journal.Apply || stands && e.Source.Author == journal.Apply
		})}
	}})
}

// tight is the free space under which the store's reserve is given up.
const tight = 64 << 20

// reverse reaches a goal as a new undo, which Redo can take back.
func reverse(r *receipt.Receipt, options Options, g goal) (Result, error) {
	if disk.Free(r.Dir) < tight {
		r.Content().Release()
	}
	b, err := begin(r, options)
	if err != nil {
		return Result{}, err
	}
	defer b.end()
	b.urgent = true
	if _, b.into, err = r.Undos(); err != nil {
		return Result{}, err
	}
	if err = b.reach(g); err == nil && !b.wrote {
		err = os.RemoveAll(b.into) // Redo is to find the last undo that did something.
	} else if b.wrote {
		b.result.Dir = b.into
	}
	return b.result, err
}

// ErrNoUndo means that there is no undo to take back.
var ErrNoUndo = errors.New("no undo to take back")

// Last returns the folder of the last undo or rewind that has not been taken back, or "".
func Last(r *receipt.Receipt) string {
	all, _, _ := r.Undos()
	for _, dir := range slices.Backward(all) {
		if !strings.HasSuffix(dir, receipt.Redone) {
			return dir
		}
	}
	return ""
}

// Redo takes back the last undo or rewind that has not been taken back.
func Redo(r *receipt.Receipt, options Options) (Result, error) {
	b, err := begin(r, options)
	if err != nil {
		return Result{}, err
	}
	defer b.end()
	last := Last(r)
	if last == "" {
		return Result{}, fmt.Errorf("receipt %s has %w", r.ID, ErrNoUndo)
	}
	if b.into = receipt.RedoDir(last); options.Paths == nil {
		held.Relend(r.Dir)
	}
	err = b.reach(goal{conversation: true, redo: last})
	if err == nil && options.Paths == nil && len(b.result.Kept)+len(b.result.Failed) == 0 {
		err = os.Rename(last, last+receipt.Redone)
	}
	return b.result, err
}
