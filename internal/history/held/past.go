package held

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/disk"
)

// past is what a Store knows of its journal.
type past struct {
	// noted has the latest entry of each path that the journal takes for held. It is nil until that has been read.
	noted map[string]*journal.Entry
	// dirty has the paths that may have changed since. It is true for those whose content may have.
	dirty map[string]bool
}

// Touch says that the version at a path was written. linked says that it has other names.
func (s *Store) Touch(path string, linked bool) {
	if s.past.dirty[path] = true; linked {
		s.past.noted = nil // so that all are compared
	}
}

// Record writes to j how the store has changed since it last did. read returns all that the
// folder's journals say. What belongs to the sandbox alone waits for a call with scratch set.
func (s *Store) Record(j *journal.Journal, read func() (*journal.Record, error), scratch bool) error {
	if s.log == nil {
		return nil
	}
	if err := s.catchUp(); err != nil {
		return err
	}
	if s.past.noted == nil {
		if err := s.recall(read); err != nil {
			return err
		}
	}
	for _, path := range slices.Sorted(maps.Keys(s.past.dirty)) {
		e, isHeld := s.entries[path]
		last := s.past.noted[path]
		if !scratch && (e.Scratch || !isHeld && last != nil && last.Held.Scratch) {
			continue
		}
		l, lent := s.loans[path]
		if s.borrowed(path) {
			delete(s.past.dirty, path)
			continue
		} else if lent {
			last = &journal.Entry{After: l.Content.Version(j.Store()), Held: &journal.Holding{Base: l.Base.Version(j.Store())}}
		}
		next, err := s.change(j.Store(), path, last)
		if err == nil && next != nil {
			if err = j.Hold(next); err == nil && lent {
				err = s.takeOver(j.Store(), path, next.After)
			}
		}
		if err != nil {
			return err
		}
		if delete(s.past.dirty, path); !isHeld {
			delete(s.past.noted, path)
		} else if next != nil {
			s.past.noted[path] = next
		}
	}
	return nil
}

func (s *Store) recall(read func() (*journal.Record, error)) error {
	record, err := read()
	if err != nil {
		return err
	}
	s.past.noted = map[string]*journal.Entry{}
	for path, h := range record.Paths {
		_, isHeld := s.entries[path]
		if last := h.Last(true); last != nil && !dropped(last) && (!h.Applied() || isHeld && s.entries[path].since <= last.Time.Time().UnixMilli()) {
			s.past.noted[path] = last
			s.past.dirty[path] = s.past.dirty[path] || !isHeld
		}
	}
	for path := range s.entries {
		s.past.dirty[path] = s.past.dirty[path] || s.past.noted[path] == nil
	}
	for path := range s.loans {
		s.past.dirty[path] = true
	}
	return nil
}

// dropped reports whether the entry leaves the guest seeing the host's file.
func dropped(e *journal.Entry) bool {
	return e.Held.Base.Matches(e.After) && e.Held.Base.ModTime.Equal(e.After.ModTime)
}

// change returns the entry that follows last, or nil if there is nothing to say.
func (s *Store) change(store *content.Store, path string, last *journal.Entry) (*journal.Entry, error) {
	e, isHeld := s.entries[path]
	switch {
	case !isHeld && last == nil:
		return nil, nil
	case !isHeld: // Not what the host has now, which may be hidden from the guest.
		return &journal.Entry{Path: path, Before: last.After, After: last.Held.Base, Held: new(*last.Held)}, nil
	}
	now, err := s.Version(path)
	next := &journal.Entry{Path: path, After: now, Held: &journal.Holding{Base: e.Base.Version(store), Ino: e.Ino, Scratch: e.Scratch}}
	if next.Before = next.Held.Base; last != nil {
		if next.Before = last.After; last.After.Info.Same(now.Info) && (!s.past.dirty[path] || last.After.Same(now)) {
			return nil, err
		}
	}
	return next, err
}

// Version returns what the guest has at a path that has an entry.
func (s *Store) Version(path string) (journal.Version, error) {
	e := s.entries[path]
	v, err := Change{Data: s.DataPath(e.Data)}.Version()
	if channel := e.Type & (fs.ModeNamedPipe | fs.ModeSocket); channel != 0 {
		v.Mode, v.Body = v.Mode|channel, nil
	}
	return v, err
}

// Put returns the edits that have the guest see a version at a path. twins has a version of each file with several names that was put so far.
func (s *Store) Put(path string, v journal.Version, h journal.Holding, twins map[uint64]uint64) ([]Edit, error) {
	entry := &Entry{Type: v.Mode.Type(), Ino: h.Ino, Scratch: h.Scratch, Base: StampOf(h.Base.Info)}
	entry.Base.Sum, entry.Base.Target = h.Base.Sum(), disk.RawString(h.Base.Target)
	var err error
	if v.Exists {
		entry.Data, err = s.NewData(func(file string) error {
			if twin := twins[v.ID.Inode]; v.Links > 1 && v.IsFile() && twin != 0 {
				return os.Link(s.DataPath(twin), file)
			}
			return writeVersion(file, v)
		})
		if v.Links > 1 && v.IsFile() {
			twins[v.ID.Inode] = entry.Data
		}
	}
	// The first edit makes room for the new base.
	return []Edit{{Path: path}, {Path: path, Entry: entry}}, err
}

func writeVersion(file string, v journal.Version) (err error) {
	switch {
	case v.IsDir():
		err = os.Mkdir(file, 0o700)
	case v.IsSymlink():
		err = os.Symlink(v.Target, file)
	default:
		err = writeContent(file, v)
	}
	if err == nil && !v.IsSymlink() {
		err = os.Chmod(file, v.Mode)
	}
	if err != nil {
		return err
	}
	when := unix.NsecToTimespec(v.ModTime.UnixNano())
	return unix.UtimesNanoAt(unix.AT_FDCWD, file, []unix.Timespec{when, when}, unix.AT_SYMLINK_NOFOLLOW)
}

func writeContent(file string, v journal.Version) error {
	to, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if v.IsFile() {
		err = v.CopyTo(to)
	}
	return errors.Join(err, to.Close())
}
