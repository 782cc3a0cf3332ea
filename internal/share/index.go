package share

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/host/gitfile"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

// When the user changes the index, the stand-ins follow it, or the guest would
// see a change that nobody made. When the guest does, as with `git reset` or
// `git rm --cached`, they stay as they are, like any other working file.

// followIndex tells the guest of the stand-ins that have changed with the index in dir, if there is one.
func (f *folder) followIndex(dir string, byGuest bool) {
	all := &f.server.standIns
	if len(all.checkouts) == 0 {
		return
	}
	c := all.checkouts[f.guestPath(dir)]
	if c == nil {
		return
	}
	all.busy = true
	changed := c.reload(byGuest)
	all.busy = false
	if byGuest {
		changed = append(changed, c.dropUnchanged()...)
	}
	slices.Sort(changed)
	for _, name := range slices.Compact(changed) {
		above, last := fsproto.Split(name)
		if w := c.folder.watchOf(above); w != nil {
			w.recheckOne(last)
		}
	}
}

// reload reads the index if it is another, and returns the paths whose stand-ins may differ now.
func (c *checkout) reload(byGuest bool) (changed []string) {
	all, old := &c.folder.server.standIns, c.indexed
	if !c.readIndex() {
		return nil
	}
	for name, e := range c.indexed {
		was, had := old[name]
		_, isHeld := c.folder.store.Get(name)
		if same := had && was.Object == e.Object && was.Mode == e.Mode && was.Skipped == e.Skipped; same || byGuest && !isHeld && c.files[name] != nil {
			continue
		}
		c.forget(name)
		all.used += weightOf(name)
		c.files[name], changed = &standIn{kind: trackedKind(e.Mode), tracked: e}, append(changed, name)
	}
	for name := range old {
		_, isHeld := c.folder.store.Get(name)
		if _, still := c.indexed[name]; !still && (!byGuest || isHeld) {
			c.forget(name)
			changed = append(changed, name)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return append(changed, c.makeDirs()...)
}

func (c *checkout) forget(name string) {
	if s, all := c.files[name], &c.folder.server.standIns; s != nil {
		all.discard(s)
		all.used -= weightOf(name)
		delete(c.files, name)
	}
}

func trackedKind(mode uint32) fs.FileMode {
	switch mode & gitfile.TypeMask {
	case gitfile.TypeFile:
		return 0
	case gitfile.TypeSymlink:
		return fs.ModeSymlink
	}
	return fs.ModeDir // a submodule, which looks as if it was never checked out
}

// readIndex replaces indexed, unless the index is the same. One that cannot be read whole has no entries.
func (c *checkout) readIndex() bool {
	var now stamp
	var entries map[string]gitfile.Entry
	all := &c.folder.server.standIns
	_ = c.folder.server.visit(path.Join(c.gitDir, "index"), func(f *folder, at *spot) error {
		attr, err := f.attr(at)
		if now = stampOf(&attr); err == nil && now != c.stamp {
			entries = c.hiddenEntries(f.source(at))
		}
		return err
	})
	if now == c.stamp {
		return false
	}
	all.used -= c.weight
	c.stamp, c.indexed, c.weight = now, entries, 0
	for name := range entries {
		c.weight += weightOf(name)
	}
	all.used += c.weight
	return true
}

// weightOf is about how much memory a tracked path takes, with the folders above it.
func weightOf(name string) int64 { return int64(len(name) + 256*(1+strings.Count(name, "/"))) }

func (c *checkout) hiddenEntries(index place) map[string]gitfile.Entry {
	const ours = 2 // in a conflict, that side comes after the base and before theirs
	file, err := index.openFile(unix.O_RDONLY)
	if err != nil {
		return nil
	}
	defer file.Close()
	c.readFormat()
	f, entries := c.folder, map[string]gitfile.Entry{}
	room := maxStandIns - f.server.standIns.used + c.weight
	var partlyShown []string
	err = gitfile.ReadIndex(file, c.hashSize, func(e gitfile.Entry) {
		switch name := fsproto.Join(c.top, e.Path); {
		case room < 0:
		case f.hides(name):
			if entries[name].Stage != ours && fsproto.CheckPath(name) == nil {
				entries[name], room = e, room-weightOf(name)
			}
		case len(f.Show) > 0 && f.hides(path.Dir(name)):
			partlyShown, room = append(partlyShown, f.outermostHidden(name)), room-weightOf(name)
		}
	})
	if err != nil || room < 0 {
		return nil
	}
	// A folder's stand-in would lack the files that are shown, and git would take those for deleted.
	if slices.Sort(partlyShown); len(partlyShown) > 0 {
		maps.DeleteFunc(entries, func(name string, _ gitfile.Entry) bool {
			_, found := slices.BinarySearch(partlyShown, f.outermostHidden(name))
			return found
		})
	}
	return entries
}

// makeDirs gives a stand-in to each hidden folder that has tracked files, and returns those that came or went.
func (c *checkout) makeDirs() (changed []string) {
	old := c.dirs
	c.dirs = map[string]*standIn{}
	for name, s := range c.files {
		for dir := path.Dir(name); !s.tracked.Skipped && c.folder.hides(dir); name, dir = dir, path.Dir(dir) {
			if c.dirs[dir] == nil {
				if c.dirs[dir] = old[dir]; old[dir] == nil {
					c.dirs[dir], changed = &standIn{kind: fs.ModeDir}, append(changed, dir)
				}
				c.dirs[dir].names = map[string]bool{}
				delete(old, dir)
			}
			c.dirs[dir].names[path.Base(name)] = true
		}
	}
	for dir, s := range old {
		c.folder.server.standIns.discard(s)
		changed = append(changed, dir)
	}
	return changed
}

// dropUnchanged stops holding the paths that git has put back as they were, and returns them.
func (c *checkout) dropUnchanged() (dropped []string) {
	f := c.folder
	for _, standIns := range []map[string]*standIn{c.files, c.dirs} {
		for name := range standIns {
			entry, _ := f.store.Get(name)
			if entry.Deleted() || !entry.Base.Present {
				continue
			}
			guest, err := f.store.Version(name)
			if err != nil || !entry.Base.Is(f.server.content, guest) {
				continue
			}
			if s := f.trackedStandIn(name); s != nil && s.version().Same(guest) && f.commit(held.Edit{Path: name}) == nil {
				dropped = append(dropped, name)
			}
		}
	}
	return dropped
}
