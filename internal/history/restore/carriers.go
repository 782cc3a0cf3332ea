package restore

import (
	"errors"
	"path"
	"slices"

	"github.com/jetable/jetable/internal/history/journal"
)

// The files of a folder that was renamed were never read. Each is still in the folder,
// at a path that carries it, and is moved back from there or, failing that, copied.

// findCarriers returns the target that each unread file is to be moved from. It stores the contents that cannot be moved.
func (p *putter) findCarriers(targets []*target) map[*target]*target {
	carriers := map[*journal.Body][]*journal.Entry{}
	for _, h := range p.record.Sorted() {
		if last := h.Last(false); last != nil && last.After.Unread() {
			carriers[last.After.Body] = append(carriers[last.After.Body], last)
		}
	}
	moves, taken, carrying := map[*target]*target{}, map[*target]bool{}, map[string]bool{}
	for _, t := range targets {
		if t.want.Unread() {
			for _, e := range slices.Concat(carriers[t.want.Body], p.inDoubt(t.want)) {
				carrying[e.Path] = true
			}
		}
	}
	for _, t := range targets {
		if t.err != nil || !t.changed || !t.want.Unread() {
			continue
		}
		found := slices.Concat(carriers[t.want.Body], p.inDoubt(t.want))
		// It may take the place of a file that the sandbox made, as after a log was rotated.
		var from *target
		if t.now.IsFile() && !carrying[t.recorded] && !t.shadowed || !t.now.Exists && p.hasRoom(t) {
			from = p.mover(t, found, taken)
		}
		if from != nil {
			moves[t], taken[from] = from, true
		} else {
			t.err = p.copyCarried(t, found)
		}
	}
	// A file that could not go back must not be removed from where it is.
	for _, t := range targets {
		if t.err != nil && t.want.Unread() {
			for _, e := range slices.Concat(carriers[t.want.Body], p.inDoubt(t.want)) {
				if from := p.byPath[e.Path]; from != nil && from.err == nil && !taken[from] && from.now.IsFile() && !from.want.Exists {
					from.err, from.quiet = errNotEmpty, true
				}
			}
		}
	}
	return moves
}

// inDoubt returns entries for the paths that have want's very file, though a crash kept the record from saying so.
// It has its content still, since that is saved before it changes.
func (p *putter) inDoubt(want journal.Version) (found []*journal.Entry) {
	if p.doubtful == nil {
		p.doubtful = map[uint64][]*journal.Entry{}
		for _, h := range p.record.Sorted() {
			if last := h.Last(false); last != nil && (last.InDoubt() || last.Torn()) {
				if info, _ := p.folder.Lstat(h.Path); info.IsFile() {
					p.doubtful[info.ID.Inode] = append(p.doubtful[info.ID.Inode], &journal.Entry{Path: h.Path, After: journal.Version{Info: info}})
				}
			}
		}
	}
	for _, e := range p.doubtful[want.ID.Inode] {
		if e.After.Size == want.Size && (e.After.ModTime.Equal(want.ModTime) || p.record.Paths[e.Path].Last(false).Explains(e.After)) {
			found = append(found, e)
		}
	}
	return found
}

// mover returns a carrier that is to give up its file.
func (p *putter) mover(t *target, carriers []*journal.Entry, taken map[*target]bool) *target {
	for _, e := range carriers {
		switch from := p.byPath[e.Path]; {
		case from == nil || from.reversal == nil || taken[from] || !from.now.IsFile():
		case from.err == nil && from.changed && from.want.Body != from.now.Body && (e.After.Matches(from.now) || from.reversal.outcome.Forced):
			return from
		case errors.Is(from.err, errEdited) && !from.want.Exists: // The user's edit goes back with it.
			from.err, from.changed, t.want = nil, true, from.now
			return from
		}
	}
	return nil
}

// hasRoom reports whether nothing has to be removed before t can be made.
func (p *putter) hasRoom(t *target) bool {
	for name := t.path; name != "."; name = path.Dir(name) {
		info, err := p.folder.Lstat(name)
		if above := p.byPath[name]; err != nil || info.Exists && !info.IsDir() || above != nil && (above.shadowed || above != t && !above.want.IsDir()) {
			return false
		} else if info.Exists {
			return name != t.path
		}
	}
	return true
}

func (p *putter) copyCarried(t *target, carriers []*journal.Entry) error {
	for _, e := range carriers {
		if now, err := p.look(e.Path); err == nil && now.IsFile() && e.After.Matches(now) {
			kept, err := now.Keep(p.j.Store())
			if err == nil {
				t.want.Body = kept.Body
			}
			return err
		}
	}
	return errNoCopy
}

// moveBack gives t the file of from, unless that is nil.
func (p *putter) moveBack(t, from *target) error {
	if from == nil {
		return nil
	}
	err := p.needFolder(path.Dir(t.path))
	if err == nil {
		err = p.needFree(t)
	}
	if err == nil && p.editedMeanwhile(t) {
		err = errEdited
	} else if err == nil {
		err = p.j.Move(from.path, t.path, func() error { return p.folder.Rename(from.path, t.path) })
	}
	if err != nil {
		from.err, from.quiet = errNotEmpty, true
		return err
	}
	from.now = journal.Version{}
	t.now, err = p.look(t.path)
	t.want.Body, t.want.Size = t.now.Body, t.now.Size
	return err
}
