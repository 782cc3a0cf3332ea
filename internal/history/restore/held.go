package restore

import (
	"path"
	"slices"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
)

// Held changes are taken back where they are, and nothing reaches the host. That goes for those
// that were applied too: an earlier turn's hook is one that the user has not read. Nor is
// the host's file looked at, since the guest would see the result, and the file may be hidden.

// A heldTarget is a target in the store of held changes.
type heldTarget struct {
	*target
	journal.Holding
}

// rehold carries out reversals of held entries, all in one commit.
func rehold(j *journal.Journal, store *held.Store, reversals []*reversal) (targets []*target, err error) {
	byPath := map[string]heldTarget{}
	for _, v := range reversals {
		t := decideHeld(j, store, v)
		targets, byPath[t.path] = append(targets, t.target), t
	}
	slices.SortFunc(targets, func(a, b *target) int { return comparePaths(a.path, b.path) })
	// exists says whether the guest is to see something at a path that has an entry or a target.
	exists := func(name string) (there, known bool) {
		if t, ok := byPath[name]; ok && t.err == nil {
			return t.want.Exists, true
		}
		e, ok := store.Get(name)
		return ok && !e.Deleted(), ok
	}
	each(slices.Backward(targets), func(t *target) error {
		for name := range store.Names(t.path) {
			if there, _ := exists(path.Join(t.path, name)); there && !t.want.IsDir() {
				return errNotEmpty
			}
		}
		return nil
	})
	var edits []held.Edit
	twins := map[uint64]uint64{}
	each(slices.All(targets), func(t *target) (err error) {
		if !t.changed {
			return nil
		} else if there, known := exists(path.Dir(t.path)); known && !there && t.want.Exists {
			return errNoFolder
		}
		h, more := byPath[t.path].Holding, []held.Edit{{Path: t.path}}
		if h.Base.Matches(t.want) {
			t.want = h.Base
		} else if t.want.Unread() {
			return errNoCopy
		} else if more, err = store.Put(t.path, t.want, h, twins); err != nil {
			return err
		}
		if err = j.Hold(&journal.Entry{Path: t.path, Before: t.now, After: t.want, Held: &h}); err == nil {
			edits = append(edits, more...)
		}
		return err
	})
	if len(edits) == 0 {
		return targets, nil
	}
	// What is about to be deleted is safe first.
	if _, err := j.Mark(); err != nil {
		return nil, err
	}
	return targets, store.Commit(edits...)
}

func decideHeld(j *journal.Journal, store *held.Store, v *reversal) heldTarget {
	last := v.history.Last(true)
	t := heldTarget{&target{path: v.history.Path, recorded: v.history.Path, now: last.After, reversal: v, inStore: true}, *last.Held}
	if e, ok := store.Get(t.path); ok {
		t.Base = e.Base.Version(j.Store())
		t.now, t.err = store.Version(t.path)
	} else if v.history.Applied() {
		t.Base = last.After
	}
	if t.err == nil {
		t.want, t.err = v.decide(t.now)
	}
	t.changed = t.err == nil && !t.want.Same(t.now)
	// The host's file may have followed the held one, as a git config does, and is then put back by itself.
	if first := v.history.Entries[slices.IndexFunc(v.history.Entries, func(e *journal.Entry) bool { return e.Held != nil })]; first.Held.Base.Matches(t.want) &&
		!slices.ContainsFunc(v.history.Entries, func(e *journal.Entry) bool { return e.Source.Author == journal.Apply }) {
		t.Base = first.Held.Base
	}
	return t
}
