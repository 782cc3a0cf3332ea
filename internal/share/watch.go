package share

import (
	"errors"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/wire/fsproto"
	"golang.org/x/sys/unix"
)

// The guest caches what it is told without expiry, so the host remembers what it
// told of each listed folder, and sends a Change where the view differs from
// that. A kernel event or a poll only says where to look. The guest's own changes
// are remembered as they are made, and so do not come back to it.

// A watch is a folder whose listing the guest has.
type watch struct {
	folder   *folder
	parent   *watch
	name     string
	children map[string]*watch
	seen     map[string]stamp
	blind    bool // the kernel's watch misses some changes, so it is polled too
	partial  bool // the guest knows that the folder has hidden names
	id       int  // the kernel's watch, or 0
	dropped  bool
}

// A stamp is a digest of what the guest was told of a file.
type stamp struct {
	data uint64 // inode, size and modification time
	// ctime is 0 when the file was so fresh that a further change might not move it.
	ctime int64
	mode  uint32
}

func stampOf(a *fsproto.Attr) stamp {
	const prime = 0x9e3779b97f4a7c15
	return stamp{(a.Ino*prime+uint64(a.Size))*prime + uint64(a.Mtime), a.Ctime, a.Mode}
}

// foreignStamp is for a file that someone on the host may be writing right now.
func foreignStamp(a *fsproto.Attr) stamp {
	const clockTick = 10 * time.Millisecond
	s := stampOf(a)
	if time.Since(time.Unix(0, a.Ctime)).Abs() < clockTick {
		s.ctime = 0
	}
	return s
}

func (w *watch) path() string {
	if w.parent == nil {
		return "."
	}
	return fsproto.Join(w.parent.path(), w.name)
}

// appendAll adds a watch, which may be nil, and then those below it.
func (w *watch) appendAll(all []*watch) []*watch {
	if w == nil {
		return all
	}
	all = append(all, w)
	for _, child := range w.children {
		all = child.appendAll(all)
	}
	return all
}

// watchOf returns the watch of the folder at path, or nil.
func (f *folder) watchOf(path string) *watch {
	w := f.watched
	if path == "." {
		return w
	}
	for name := range strings.SplitSeq(path, "/") {
		if w == nil {
			break
		}
		w = w.children[name]
	}
	return w
}

func (w *watch) adopt(name string, child *watch) {
	if w.children == nil {
		w.children = map[string]*watch{}
	}
	w.children[name], child.parent, child.name = child, w, name
}

// startWatch returns a blank watch for a folder, or nil if the guest cannot be caching it.
func (f *folder) startWatch(l *listing) *watch {
	w := f.watchOf(l.path)
	if w == nil {
		dir, name := fsproto.Split(l.path)
		parent := f.watchOf(dir)
		w = &watch{folder: f}
		switch {
		case f.Uncached, parent == nil && l.path != ".":
			return nil
		case parent == nil:
			f.watched = w
		default:
			parent.adopt(name, w)
		}
	}
	w.seen = map[string]stamp{}
	f.server.watcher.arm(w, l.dir)
	return w
}

// watchEmpty watches a folder that the guest has just made, and takes for empty.
func (f *folder) watchEmpty(at *spot) {
	if l, err := f.openListing(at); err == nil {
		defer l.close()
		w := f.startWatch(l)
		if hidden, err := l.each(func(*spot) error { return unix.ENOTEMPTY }); hidden || err != nil {
			f.server.watcher.later(w, 0)
		}
	}
}

func (f *folder) moveWatch(from, to string) {
	f.server.watcher.drop(f.watchOf(to))
	dir, name := fsproto.Split(to)
	w, parent := f.watchOf(from), f.watchOf(dir)
	if w == nil || parent == nil {
		f.server.watcher.drop(w)
		return
	}
	delete(w.parent.children, w.name)
	parent.adopt(name, w)
}

// told returns what is at a spot after a change by the guest, and remembers that the guest knows it.
func (f *folder) told(at *spot) (attr fsproto.Attr) {
	if f.look(at) == nil {
		attr, _ = f.attr(at)
	}
	dir, _ := fsproto.Split(at.path)
	switch w := f.watchOf(dir); {
	case w == nil || at.path == ".":
	case attr.Mode == 0:
		delete(w.seen, at.name)
		f.server.watcher.drop(w.children[at.name])
	default:
		w.seen[at.name] = stampOf(&attr)
	}
	return attr
}

// compare sends a Change, with the given flags, if the guest is wrong about a spot.
func (f *folder) compare(at *spot, flags uint8) {
	dir, _ := fsproto.Split(at.path)
	w := f.watchOf(dir)
	attr, err := f.attr(at)
	if w == nil || at.path == "." || err != nil {
		return
	}
	old, now := w.seen[at.name], stampOf(&attr)
	if attr.Mode == 0 {
		now = stamp{}
	}
	if old == now {
		return
	}
	f.server.watcher.active = time.Now()
	switch sameMode := old.mode == now.mode; {
	case attr.IsDir() && sameMode:
		flags |= fsproto.Quiet // its entries changed, which have notices of their own
	case old.data == now.data && sameMode && old.ctime == 0:
		flags |= fsproto.Quiet | fsproto.Content
	case old.data != now.data || sameMode:
		flags |= fsproto.Content
	}
	if attr.Mode == 0 {
		delete(w.seen, at.name)
	} else if w.seen[at.name] = foreignStamp(&attr); w.seen[at.name].ctime == 0 {
		f.server.watcher.suspect(w, at.name)
	}
	if !attr.IsDir() {
		f.server.watcher.drop(w.children[at.name])
	}
	f.server.out.send(&fsproto.Message{
		Kind: fsproto.Change, Flags: flags, Folder: f.number, Path: at.path, Attr: attr, Dir: f.dirAttr(at),
	})
}

// recheckAll compares names in a watched folder. Most are the guest's own changes, which one look at each rules out.
func (w *watch) recheckAll(names []string) {
	f, dir := w.folder, noDir
	if at, err := f.find(fsproto.Join(w.path(), names[0])); err == nil {
		defer at.close()
		dir = at.dir
	}
	for _, name := range names {
		if dir == noDir || name == "index" || name == "gitdir" || !w.isAsTold(place{dir, name}) {
			w.recheck(name)
		}
	}
}

// isAsTold reports whether the guest knows of the host's regular file at a place just as it is.
func (w *watch) isAsTold(p place) bool {
	st, err := p.stat()
	attr := attrOf(&st)
	return err == nil && attr.Type() == fsproto.TypeFile && w.seen[p.name] == stampOf(&attr)
}

// recheck compares one name in a watched folder, and the stand-ins that depend on it.
func (w *watch) recheck(name string) {
	switch name {
	case "index":
		w.folder.followIndex(w.path(), false)
	case "gitdir":
		w.recheckOne(lockName)
	}
	w.recheckOne(name)
}

func (w *watch) recheckOne(name string) {
	f, path := w.folder, fsproto.Join(w.path(), name)
	at, err := f.find(path)
	if errors.Is(err, errHidden) {
		w.becomePartial()
		f.compare(&spot{path: path, place: place{noDir, name}}, 0) // it may have had a stand-in
	}
	if err != nil {
		return // else the folder itself is gone, which its parent's watch will find
	}
	defer at.close()
	f.compare(at, 0)
	if child := w.children[name]; child != nil && child.rearm(at) {
		child.rescan(0, true)
	}
}

// becomePartial tells the guest that it can no longer call a name missing just
// because it was not listed. It does not say which name is hidden.
func (w *watch) becomePartial() {
	if w.partial {
		return
	}
	w.partial = true
	w.folder.server.out.send(&fsproto.Message{
		Kind: fsproto.Change, Flags: fsproto.Partial, Folder: w.folder.number, Path: w.path(),
	})
}

// rearm reports whether another folder has taken the place of the watched one.
func (w *watch) rearm(at *spot) bool {
	l, err := w.folder.openListing(at)
	if err != nil {
		return false
	}
	defer l.close()
	return w.folder.server.watcher.arm(w, l.dir)
}

// rescan compares all of a watched folder, and if deep is set, those below it.
func (w *watch) rescan(flags uint8, deep bool) {
	f := w.folder
	f.followIndex(w.path(), false)
	at, err := f.find(w.path())
	if err != nil {
		return
	}
	l, err := f.openListing(at)
	at.close()
	if err != nil {
		return
	}
	f.server.watcher.arm(w, l.dir)
	present := make(map[string]bool, len(w.seen))
	hidden, err := l.each(func(child *spot) error {
		present[child.name] = true
		f.compare(child, flags)
		return nil
	})
	for name := range w.seen {
		if err == nil && !present[name] {
			f.compare(&spot{path: fsproto.Join(l.path, name), place: place{l.dir, name}}, flags)
		}
	}
	l.close()
	if hidden {
		w.becomePartial()
	}
	if deep {
		for _, child := range w.children {
			child.rescan(flags, true)
		}
	}
}
