package remote

import (
	"errors"
	"math"
	"os"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/disk"
)

// The record has each path's changes as the server made them. The held store
// has what they come to here, where some turns may have been undone.

// never is the time of a base that the user's file is known to differ from, and whose content could not be had.
const never = math.MinInt64

// asSent returns what was sent at a path, with its content if that has been had.
func (h *holder) asSent(path string) journal.Version {
	e := h.sent.At(path)
	stamp := held.Stamp{Present: e.Exists(), Mode: e.Mode, Size: e.Size, MTime: e.MTime, Sum: h.in.sum(e), Target: disk.RawString(e.Target)}
	if stamp.Sum.IsZero() && h.edited[path] {
		stamp.MTime = never
	}
	return stamp.Version(h.in.store)
}

// base returns the version that a path's held change is to, unless that is what was sent, and its content is still to be had.
func (h *holder) base(path string) (base journal.Version, known bool) {
	if entry, ok := h.store.Get(path); ok {
		base = entry.Base.Version(h.in.store)
	} else if c := h.courses[path]; c.last != nil {
		base = c.history.Last(true).Held.Base
	} else {
		return base, false
	}
	sent := h.sent.At(path)
	isSent := base.Size == sent.Size && (base.ModTime.Equal(time.Unix(0, sent.MTime)) || base.ModTime.Equal(time.Unix(0, never)))
	return base, !base.Unread() || !isSent
}

// undone reports whether an undo or a rewind has changed what is held at the path.
func (c *course) undone() bool {
	return c.history != nil && slices.ContainsFunc(c.history.Entries, func(e *journal.Entry) bool { return e.Held != nil && !e.Fetched() })
}

// predatesUndone reports whether v cannot have anything in it that was undone here: it is nothing, or what the path had before that.
func (c *course) predatesUndone(v journal.Version) bool {
	standing := c.history.Standing(journal.Forever)
	for _, e := range c.history.Entries {
		if e.Fetched() && e.Before.Same(v) {
			return true
		} else if e.Fetched() && !standing[e] {
			break
		}
	}
	return !v.Exists
}

// follow turns a path's course into entries of the record, and edits of the store. isNew says that it ends elsewhere than it began.
func (h *holder) follow(path string, isNew bool) (err error) {
	c, theirs := h.courses[path], h.asSent(path)
	base, known := h.base(path)
	if !known {
		base = theirs
	}
	if c.last != nil {
		theirs = c.last.After
	}
	_, isHeld := h.store.Get(path)
	was, undone := theirs, c.undone()
	if undone && !isHeld {
		was = c.history.Last(true).After
	} else if undone {
		if was, err = h.store.Version(path); err == nil {
			was, err = was.Keep(h.in.store)
		}
		if err != nil {
			return err
		}
	}

	ours := was
	for _, s := range c.stages {
		e := &journal.Entry{Path: path, Before: theirs, After: h.in.version(s.Entry), Held: &journal.Holding{Base: base}, Origin: s.Origin}
		if e.After.Same(theirs) { // A fetch that was cut short has entered it.
			continue
		}
		next := e.After
		if undone {
			merged, ok := journal.Merge(theirs, e.After, ours, receipt.Mergeable(path))
			if ok && !merged.Same(e.After) {
				next = merged
			} else { // To undo this one is to come back to what is here, and not to what the server had.
				e.Before, e.Origin.Revives = ours, !ok && !c.predatesUndone(e.After)
			}
		}
		h.entries, theirs, ours = append(h.entries, e), e.After, next
	}

	switch {
	case !undone && !isNew, undone && isHeld && ours.Same(was):
	case ours.Same(base) && ours.Same(theirs):
		h.edits = append(h.edits, held.Edit{Path: path})
	default:
		var edits []held.Edit
		edits, err = h.store.Put(path, ours, journal.Holding{Base: base}, map[uint64]uint64{})
		h.edits = append(h.edits, edits...)
	}
	return err
}

// commit changes the store before the record, so that what a crash leaves out of either is fetched again.
func (h *holder) commit(r *receipt.Receipt, folder string) error {
	j, err := journal.Open(journal.Dir(r.Dir, folder), folder, h.in.store, journal.Options{OnlyHeld: true, Leads: r.Leads()})
	if err != nil {
		return err
	}
	if err = h.in.store.Sync(); err == nil && len(h.edits) > 0 {
		err = h.store.Commit(h.edits...)
	}
	if err == nil {
		h.edits = nil
	}
	for _, e := range h.entries {
		if err == nil {
			err = j.Hold(e)
		}
	}
	return errors.Join(err, j.Close())
}

// discard removes the versions of edits that were not committed.
func (h *holder) discard() {
	for _, edit := range h.edits {
		if edit.Entry != nil && !edit.Entry.Deleted() {
			_ = os.Remove(h.store.DataPath(edit.Entry.Data))
		}
	}
}

// revived returns, by folder and path, the changes that wait and would bring back something that was undone here.
func revived(r *receipt.Receipt) (map[[2]string]bool, error) {
	if undos, _, err := r.Undos(); err != nil || len(undos) == 0 {
		return nil, err
	}
	records, err := r.Records(r.Content(), false)
	paths := map[[2]string]bool{}
	for _, record := range records {
		for path, h := range record.Paths {
			standing, key := h.Standing(journal.Forever), [2]string{string(record.Folder), path}
			for _, e := range h.Entries {
				paths[key] = paths[key] && e.Source.Author != journal.Apply || e.Origin.Revives && standing[e]
			}
		}
	}
	return paths, err
}
