package share

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/settings/pathrule"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

// The guest's view of a folder is the host's files, less those that are hidden
// or guest-only, with stand-ins for git's sake and the store's entries laid over them.

// A spot is one path in that view, whether or not a file is there.
type spot struct {
	path  string
	place      // on the host; dir is noDir when only the store has the folder
	owned bool // dir is to be closed

	host   unix.Stat_t
	onHost bool // host is a file that the guest may know of
	mark   mark
	entry  held.Entry
	isHeld bool

	veiled  bool     // the host has a hidden file here
	standIn *standIn // what the guest sees in place of the host's file, unless the path is held
}

// errHidden is what the guest gets for a hidden file. It is not ENOENT, because
// git must not take a tracked file for deleted, and commit that.
var errHidden = unix.EACCES

func (s *spot) close() {
	if s.owned {
		_ = unix.Close(s.dir)
	}
}

func (s *spot) exists() bool {
	if s.isHeld {
		return !s.entry.Deleted()
	}
	return s.onHost || s.standIn != nil
}

// kind is the type of a file that exists.
func (s *spot) kind() fs.FileMode {
	if s.isHeld {
		return s.entry.Type
	} else if s.standIn != nil {
		return s.standIn.kind
	}
	return s.hostKind()
}

func (s *spot) hostKind() fs.FileMode { return kindOf(uint32(s.host.Mode)) }

// base is the state of the host's file, which a held change must still find when it is applied.
func (s *spot) base() held.Stamp {
	if !s.onHost {
		return held.Stamp{}
	}
	return held.Stamp{Present: true, Mode: fileMode(&s.host), Size: s.host.Size, MTime: s.host.Mtim.Nano()}
}

// find walks to a path. It fails unless the folder that holds it is in the view.
func (f *folder) find(path string) (*spot, error) {
	if err := fsproto.CheckPath(path); err != nil {
		return nil, err
	}
	at := &spot{path: path, place: place{dir: f.root}}
	veiled := f.keepsInGuest(path) || f.hides(path)
	start := 0
	if end := strings.LastIndexByte(path, '/'); end > 0 && !veiled {
		if dir := f.shortcut(path[:end]); dir != noDir {
			at.dir, at.owned, start = dir, true, end+1
		}
	}
	for end := start; end < len(path); end++ {
		if path[end] != '/' {
			continue
		}
		dir, err := f.descend(place{at.dir, path[start:end]}, path[:end], veiled)
		at.close()
		if err != nil {
			return nil, err
		}
		at.dir, at.owned, start = dir, dir != noDir, end+1
	}
	at.name = path[start:]
	if err := cmp.Or(at.refuseShortName(), f.look(at)); err != nil {
		at.close()
		return nil, err
	}
	return at, nil
}

// descend opens the host's side of a folder on the way to a file. The folders
// above a path that is not veiled are not veiled either.
func (f *folder) descend(p place, path string, veiled bool) (int, error) {
	entry, isHeld := f.store.Get(path)
	if isHeld && entry.Type == fs.ModeDir && !entry.Deleted() && p.dir == noDir {
		return noDir, nil
	}
	veiled = veiled && (f.keepsInGuest(path) || f.hides(path))
	switch {
	case isHeld && entry.Deleted():
		return noDir, unix.ENOENT
	case isHeld && entry.Type != fs.ModeDir:
		return noDir, unix.ENOTDIR
	case p.dir == noDir || veiled:
		if at := (spot{path: path, place: p}); isHeld || veiled && f.look(&at) == nil && at.standIn != nil && at.kind() == fs.ModeDir {
			return noDir, nil
		}
		return noDir, unix.ENOENT
	}
	if err := p.refuseShortName(); err != nil {
		return noDir, err
	}
	dir, err := f.enter(p, path)
	if isHeld && missing(err) {
		return noDir, nil
	} else if err != nil {
		return noDir, err
	}
	return dir, nil
}

func missing(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// look finds out, or again after a change, what is at a spot.
func (f *folder) look(at *spot) (err error) {
	at.entry, at.isHeld = f.store.Get(at.path)
	at.onHost, at.mark, at.veiled, at.standIn = false, unmarked, false, nil
	switch {
	case f.keepsInGuest(at.path):
		at.standIn = f.lasted(at.path)
		return nil
	case at.dir == noDir && f.inHiddenFolder(at.path):
		return f.lookBehindVeil(at)
	case at.dir == noDir:
		return nil
	}
	if at.host, err = at.stat(); errors.Is(err, unix.ENOENT) {
		at.standIn = f.lockAt(at.path)
		return nil
	} else if err != nil {
		return err
	}
	if at.path != "." && at.hostKind()&(fs.ModeDir|fs.ModeSymlink) != 0 {
		at.mark = f.server.marks[idOf(&at.host)]
	}
	if at.mark == private || f.hides(at.path) {
		return f.lookBehindVeil(at)
	}
	at.onHost = true
	return nil
}

// source is where the file that the guest sees at a spot is stored.
func (f *folder) source(at *spot) place {
	if at.isHeld {
		return ownPlace(f.store.DataPath(at.entry.Data))
	} else if at.standIn != nil {
		return ownPlace(at.standIn.file)
	}
	return at.place
}

// isLive reports whether changes to the file at a spot go to the host.
func (f *folder) isLive(at *spot) bool {
	return at.onHost && !at.isHeld && f.rule(at.path, at.hostKind()) == pathrule.Live
}

// takesLive reports whether a file put at a spot, in place of any that is there, goes to the host.
func (f *folder) takesLive(at *spot, kind fs.FileMode) bool {
	if at.dir == noDir || at.isHeld || f.rule(at.path, kind) != pathrule.Live {
		return false
	}
	return !at.onHost || f.isLive(at) && !f.store.Beneath(at.path)
}

// attr returns the attributes at a spot, which are zero if no file is there.
func (f *folder) attr(at *spot) (fsproto.Attr, error) {
	if !at.exists() {
		return fsproto.Attr{}, nil
	}
	st := at.host
	if at.isHeld || at.standIn != nil {
		var err error
		if st, err = f.source(at).stat(); err != nil {
			return fsproto.Attr{}, err
		}
	}
	attr, device := attrOf(&st), deviceOf(&st)
	if o, ok := f.server.originals[st.Ino]; ok && f.Frozen != "" && !at.isHeld && at.standIn == nil {
		attr.Ino, attr.Ctime, device = o.Inode, o.Changed, o.Device
	}
	// The guest sees one device, on which the project's inode numbers are the host's.
	if other := device ^ f.server.folders[0].device; other != 0 {
		attr.Ino ^= (other * 0x9e3779b97f4a7c15) &^ (1<<40 - 1)
	}
	if at.entry.Ino != 0 {
		attr.Ino = at.entry.Ino
	} else if at.standIn != nil && !at.isHeld {
		at.standIn.disguise(&attr)
	}
	switch at.entry.Type {
	case fs.ModeNamedPipe:
		attr.Mode = attr.Mode&^fsproto.TypeMask | fsproto.TypePipe
	case fs.ModeSocket:
		attr.Mode = attr.Mode&^fsproto.TypeMask | fsproto.TypeSocket
	}
	if attr.IsDir() {
		f.overlayDir(at, &attr)
	}
	return attr, nil
}

func (f *folder) overlayDir(at *spot, attr *fsproto.Attr) {
	if at.isHeld || at.standIn != nil || f.store.Beneath(at.path) {
		attr.Nlink = 1 // by convention, the number of subfolders is unknown
	}
	if when, ok := f.touched[at.path]; ok {
		attr.Mtime, attr.Ctime = max(attr.Mtime, when), max(attr.Ctime, when)
	}
	if at.entry.Scratch && f.onGuestDisk() {
		attr.Mode |= fsproto.GuestOnly
	}
}

// A listing is an open folder of the view.
type listing struct {
	folder *folder
	path   string
	file   *os.File // the host's side, or nil
	dir    int
	more   []string // names that may have stand-ins
}

func (f *folder) openListing(at *spot) (*listing, error) {
	if !at.exists() || at.kind() != fs.ModeDir {
		return nil, unix.ENOTDIR
	}
	l := &listing{folder: f, path: at.path, dir: noDir}
	if at.standIn != nil {
		l.more = slices.Collect(maps.Keys(at.standIn.names))
	} else if f.lockAt(fsproto.Join(at.path, lockName)) != nil {
		l.more = []string{lockName}
	}
	l.more = append(l.more, f.lastedNames(at.path)...)
	if !at.onHost || at.hostKind() != fs.ModeDir || at.mark == covered {
		return l, nil
	}
	dir, err := at.openDir()
	if err != nil {
		return nil, err
	}
	l.file, l.dir = os.NewFile(uintptr(dir), at.name), dir
	return l, nil
}

func (l *listing) close() {
	if l.file != nil {
		_ = l.file.Close()
	}
}

// each visits the files in the folder in the order of their names, and reports
// whether there were hidden ones besides.
func (l *listing) each(visit func(*spot) error) (hidden bool, err error) {
	var names []string
	if l.file != nil {
		if names, err = l.file.Readdirnames(0); err != nil {
			return false, err
		}
	}
	for _, name := range names {
		l.folder.reportOwn(fsproto.Join(l.path, name))
	}
	names = slices.AppendSeq(append(names, l.more...), l.folder.store.Names(l.path))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		at := spot{path: fsproto.Join(l.path, name), place: place{l.dir, name}}
		switch err := l.folder.look(&at); {
		case errors.Is(err, errHidden):
			hidden = true
		case err != nil:
			return hidden, err
		case at.exists():
			if err := visit(&at); err != nil {
				return hidden, err
			}
		}
	}
	return hidden, nil
}

// each is listing.each for the folder at a spot.
func (f *folder) each(at *spot, visit func(*spot) error) (hidden bool, err error) {
	l, err := f.openListing(at)
	if err != nil {
		return false, err
	}
	defer l.close()
	return l.each(visit)
}
