// Package held stores the writes that the guest sees and the host does not get
// until `jetable apply`. It outlives the sandbox.
//
// Each shared folder has a store under the receipt's folder:
//
//	held/KEY/log     JSON lines: a header, then one line for each edit
//	held/KEY/data/N  the guest's version of one path
//
// A version is a real file, symlink or empty folder that carries its own mode
// and times. It is named by a number, so no name that the guest chose reaches
// the host's disk, and nothing here is laid out as a program would look for it.
// Paths and content are the guest's, and are to be distrusted by whoever lists them.
package held

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
)

// A Stamp tells one state of a file from another without reading it.
// The zero Stamp means that there was no file.
type Stamp struct {
	Present bool        `json:"present,omitempty"`
	Mode    fs.FileMode `json:"mode,omitempty"`
	Size    int64       `json:"size,omitempty"`
	MTime   int64       `json:"mtime,omitempty"` // in nanoseconds since 1970
}

// StampOf takes the result of an Lstat, which is nil for a missing file.
func StampOf(info fs.FileInfo) Stamp {
	if info == nil {
		return Stamp{}
	}
	return Stamp{Present: true, Mode: info.Mode(), Size: info.Size(), MTime: info.ModTime().UnixNano()}
}

// Exists reports whether there was a file.
func (s Stamp) Exists() bool { return s.Present }

// Matches reports whether both stamps show the same state. A folder's size and
// time follow its entries, which have stamps of their own, and do not count.
func (s Stamp) Matches(other Stamp) bool {
	if s.Mode.IsDir() {
		return s.Mode == other.Mode
	}
	return s == other
}

// A Change is one path that waits to be applied. There are no renames, and a
// deleted folder has a Change for everything that was in it.
type Change struct {
	Root string // the shared folder on the host
	Path string // beneath Root, with slashes; "." is Root itself
	Data string // where the guest's version is, or "" if the guest deleted the path
	Base Stamp  // what the host had when the path was first held, or last applied
	// Time is when the path was first held.
	Time time.Time

	version version
}

// List returns the changes that wait in a receipt's folder, ordered by root and
// path. The sandbox may be running.
func List(dir string) ([]Change, error) {
	keys, err := os.ReadDir(filepath.Join(dir, "held"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var changes []Change
	for _, key := range keys {
		s := newStore(filepath.Join(dir, "held", key.Name()), "")
		if err := s.load(os.O_RDONLY); err != nil {
			return nil, err
		}
		for path, e := range s.entries {
			v, ok := s.versionOf(e)
			if e.Scratch || !ok || e.applied != nil && *e.applied == v {
				continue
			}
			changes = append(changes, Change{
				Root: s.root, Path: path, Data: s.DataPath(e.Data), Base: e.Base, Time: time.UnixMilli(e.since), version: v,
			})
		}
		if err := s.Close(); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Root, b.Root), cmp.Compare(a.Path, b.Path))
	})
	return changes, nil
}

// Settle records that c, a result of List, was applied and left the host's file
// as host says. If the guest has changed the path again, that change still waits.
func Settle(dir string, c Change, host Stamp) error {
	f, err := os.OpenFile(filepath.Join(storeDir(dir, c.Root), "log"), os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	err = locked(f, func() error {
		return appendLine(f, []record{{Path: disk.RawString(c.Path), Entry: &Entry{Base: host}, Applied: &c.version}})
	})
	return errors.Join(err, f.Close())
}

// A version identifies what the guest had at a path at one moment.
type version struct {
	Data  uint64 `json:"data,omitempty"`
	Stamp Stamp  `json:"stamp,omitzero"`
}

// versionOf fails when a running sandbox has just replaced the entry.
func (s *Store) versionOf(e Entry) (version, bool) {
	if e.Deleted() {
		return version{}, true
	}
	info, err := os.Lstat(s.DataPath(e.Data))
	if err != nil {
		return version{}, false
	}
	return version{e.Data, StampOf(info)}, true
}
