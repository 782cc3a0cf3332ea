package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/host/hostpath"
)

// A Rewind goes to the end of a turn, or with Redo takes back the last rewind or restore.
type Rewind struct {
	Turn int  `json:"turn,omitempty"`
	Redo bool `json:"redo,omitempty"`
	// Force also overwrites what someone else has changed.
	Force bool `json:"force,omitempty"`
}

// A destination is the snapshot that a restore goes to.
type destination struct {
	tag   string
	force bool
	// returning says that it is an earlier restore's own, which this one's takes the place of.
	returning bool
}

// travel carries out a restore or a rewind with goTo, which sets out, and leaves in the
// receipt what `undo --redo` needs. A rewind that has no snapshot does nothing.
func (f *folder) travel(spec Spec, receiptID string, c Change, out *Outcome, goTo func(destination) error) error {
	to := destination{tag: c.Restore}
	r, err := receipt.Open(filepath.Join(spec.Dirs.Receipts(), receiptID))
	if c.Rewind == nil && (receiptID == "" || errors.Is(err, receipt.ErrNotFound)) {
		return goTo(to)
	} else if err != nil {
		return err
	}
	if c.Rewind != nil {
		if to, err = f.destinationOf(r, *c.Rewind); err != nil || to.tag == "" {
			return err
		}
	}
	place, err := restore.PlaceOf(r)
	if err != nil {
		return err
	}
	if err := goTo(to); err != nil {
		if out.Undo == "" { // it is as it was
			_ = place.Settle(false)
		}
		return err
	}
	if whole := len(out.Files.Kept)+len(out.Files.Failed) == 0; to.returning {
		if err = place.Settle(whole); err == nil && whole {
			_ = f.removeSnapshot(to.tag) // or a later restore will
		}
		return err
	}
	before, err := f.readSnapshot(out.Undo)
	if err = cmp.Or(err, place.Note(restore.Return{Snapshot: before.Tag, Taken: before.Taken})); err != nil {
		return fmt.Errorf("%s has gone back, but only `jetable restore %[1]s %s` takes that back: %w", spec.Name, out.Undo, err)
	}
	return nil
}

func (f *folder) destinationOf(r *receipt.Receipt, w Rewind) (destination, error) {
	if !w.Redo {
		if tag := turnTag(r.ID, w.Turn); hostpath.Exists(f.snapshotPath(tag)) {
			return destination{tag: tag, force: w.Force}, nil
		}
		return destination{}, nil
	}
	way, err := restore.LastReturn(r)
	if way == nil || err != nil {
		return destination{}, err
	}
	if m, err := f.readSnapshot(way.Snapshot); err != nil || !m.Taken.Equal(way.Taken) { // the tag may have been used again
		return destination{}, nil
	}
	return destination{tag: way.Snapshot, force: w.Force, returning: true}, nil
}
