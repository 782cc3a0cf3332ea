package receipt

import (
	"os"
	"slices"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// host looks at a shared folder. One that is gone, or cannot be read, has nothing in it.
type host struct {
	dir     string
	folder  *nofollow.Folder
	speller *nofollow.Speller
	changed func(name string) bool
}

// openHost takes a test for the paths that will be asked about.
func (r *Receipt) openHost(shared string, changed func(string) bool) host {
	dir, _ := r.Place(shared)
	folder, _ := nofollow.OpenResolved(dir)
	return host{dir, folder, folder.Speller(), changed}
}

func (h host) close() {
	if h.folder != nil {
		_ = h.folder.Close()
	}
}

// look returns what is at name, and what name leads to. They differ where
// case is ignored, and it leads to the file of another changed path.
func (h host) look(name string) (own, found journal.Version) {
	if h.folder == nil {
		return own, found
	}
	info, _ := h.folder.Lstat(name)
	found = journal.Opening(info, func() (*os.File, error) { // perhaps after close
		folder, err := nofollow.OpenResolved(h.dir)
		if err != nil {
			return nil, err
		}
		defer folder.Close()
		return folder.OpenFile(name, os.O_RDONLY)
	})
	if info.Exists {
		if listed := h.speller.Spell(name); listed != name && h.changed(listed) {
			return own, found
		}
	}
	return found, found
}

// A view tells changes from one folder's record. It looks at the folder only to see who else has been there.
type view struct {
	folder  string
	paths   []*journal.History
	waiting map[string]bool
	host    host
}

func (r *Receipt) view(record *journal.Record, waiting []held.Change) view {
	v := view{folder: string(record.Folder), paths: record.Sorted(), waiting: map[string]bool{}}
	v.host = r.openHost(v.folder, func(name string) bool { return record.Paths[name] != nil })
	roots := map[string]string{}
	for _, c := range waiting {
		if roots[c.Root] == "" {
			roots[c.Root] = r.Resolve(c.Root)
		}
		if roots[c.Root] == v.folder {
			v.waiting[c.Path] = true
		}
	}
	return v
}

// changes are, with no spans, what reached the host, and otherwise what the sandbox did then, whether that was held or not.
func (v view) changes(spans []journal.Span) []Change {
	var live, holds []Change
	for _, h := range v.paths {
		if c, ok := v.change(h, false, spans); ok {
			live = append(live, c)
		}
		if len(spans) == 0 {
			continue
		}
		// Unless it waits, or was applied or undone, the host got it by other means.
		if c, ok := v.change(h, true, spans); ok && (v.waiting[h.Path] || c.entries[0].Fetched() || h.Applied() || c.Undone || c.Kind != Modified && Mergeable(h.Path)) {
			c.Held = !h.Applied()
			holds = append(holds, c)
		}
	}
	return append(pairRenames(live), holds...)
}

func (v view) change(h *journal.History, isHeld bool, spans []journal.Span) (c Change, ok bool) {
	var entries []*journal.Entry
	for _, e := range h.Entries {
		own := e.Source.Author == journal.Sandbox || e.Source.Author == journal.Apply && len(spans) == 0
		if own && (e.Held != nil) == isHeld && (!isHeld || !e.Held.Scratch) && e.During(spans) {
			entries = append(entries, e)
		}
	}
	if !slices.ContainsFunc(entries, (*journal.Entry).Changed) {
		return c, false
	}
	standing := h.Standing(journal.Forever)
	undone := !slices.ContainsFunc(entries, func(e *journal.Entry) bool { return standing[e] && e.Changed() })
	if !undone {
		entries = slices.DeleteFunc(entries, func(e *journal.Entry) bool { return !standing[e] })
	}
	first, last, latest := entries[0], entries[len(entries)-1], h.Last(isHeld)
	old, left, edited := first.Before, last.After, false
	if !isHeld {
		now, _ := v.host.look(h.Path)
		current := latest.After.Exists && latest.After.Changed.Equal(now.Changed) && latest.After.Info.Same(now.Info) || latest.Explains(now)
		if current && last == latest && (last.InDoubt() || left.Unread() && left.Body != old.Body || left.IsSymlink()) {
			left = now
		}
		// An undo that did not say what it took back: it was cut short, or is older than such notes.
		if latest.Source.Author == journal.Undo && standing[latest] {
			undone = undone || latest.After.Matches(old) || latest.After.Matches(last.Before)
		}
		edited = !current && !undone || !journal.Unbroken(slices.DeleteFunc(slices.Clone(h.Entries), func(e *journal.Entry) bool { return e.Held != nil }))
	}
	if old.Same(left) && !journal.Unbroken(entries) { // It may have wiped someone's edit, as a `git checkout` does.
		var done journal.Plan
		old, done = journal.Plan{Off: entries}.Carry(left, Mergeable(h.Path))
		entries = done.Off
	}
	if old.Same(left) {
		return c, false
	}
	c = changeOf(v.folder, h.Path, old, left)
	c.Time, c.Undone, c.Edited, c.entries = first.Time.Time(), undone, edited, entries
	return c, true
}

// HeldChanges returns the sandbox's own changes that wait for `jetable apply`, and would alter the host.
func (r *Receipt) HeldChanges() ([]Change, error) {
	waiting, err := held.List(r.Dir)
	if err != nil {
		return nil, err
	}
	return r.heldChanges(r.Content(), slices.DeleteFunc(waiting, func(c held.Change) bool { return c.Lender != "" }))
}

func (r *Receipt) heldChanges(store *content.Store, waiting []held.Change) ([]Change, error) {
	changes := []Change{}
	paths := map[[2]string]bool{}
	for _, c := range waiting {
		paths[[2]string{c.Root, c.Path}] = true
	}
	var h host
	var root, folder string
	defer func() { h.close() }()
	for _, c := range waiting {
		if c.Root != root {
			h.close()
			root, folder = c.Root, r.Resolve(c.Root)
			h = r.openHost(root, func(name string) bool { return paths[[2]string{c.Root, name}] })
		}
		guest, err := c.Version()
		now, found := h.look(c.Path)
		if os.IsNotExist(err) || err == nil && guest.Same(now) {
			continue // The running sandbox has replaced it, or the host has the same.
		} else if err != nil {
			return nil, err
		}
		old, edited := now, !c.Base.Is(store, now) && !c.Base.Is(store, found)
		conflict := edited
		if base := c.Base.Version(store); edited && !c.Base.Sum.IsZero() {
			if merged, ok := journal.Merge(base, guest, now, Mergeable(c.Path)); ok && merged.Same(now) {
				continue
			} else if ok {
				old, conflict = base, false
			}
		}
		change := changeOf(folder, c.Path, old, guest)
		change.Held, change.Edited, change.Time, change.Conflict, change.Lender = true, edited, guest.Changed, conflict, c.Lender
		changes = append(changes, change)
	}
	return r.finish(changes), nil
}
