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
//
// This is only the present, in a form that the guest can write to. The past is in the journal: see Record.
package held

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// A Change is one path that waits to be applied. There are no renames, and a
// deleted folder has a Change for everything that was in it.
type Change struct {
	Root string // the shared folder on the host
	Path string // beneath Root, with slashes; "." is Root itself
	Data string // where the guest's version is, or "" if the guest deleted the path
	Base Stamp  // what the host had when the path was first held, or last applied
	// Time is when the path was first held.
	Time time.Time
	// Lender is the ID of the receipt whose change it is, if it is only a copy.
	Lender string
	// Aside says that it has been dealt with in another way than by taking it, and waits no longer.
	Aside bool

	version, original version
	lenderDir         string
}

// Version returns what the guest has at the path.
func (c Change) Version() (journal.Version, error) {
	if c.Data == "" {
		return journal.Version{}, nil
	}
	info, err := nofollow.Lstat(c.Data)
	info.Mode &^= os.ModeSetuid
	if !info.IsDir() {
		info.Mode &^= os.ModeSetgid
	}
	return journal.Opening(info, func() (*os.File, error) { return journal.OpenSaved(c.Data) }), err
}

// List returns the changes that wait in a receipt's folder, ordered by root and
// path. The sandbox may be running.
func List(dir string) ([]Change, error) {
	changes, err := All(dir)
	return slices.DeleteFunc(changes, func(c Change) bool { return c.Aside }), err
}

// All is List, with the changes that were set aside.
func All(dir string) (changes []Change, err error) {
	err = eachStore(dir, func(s *Store) {
		lapsed := s.lapsed()
		for path := range s.entries {
			if c, ok := s.waiting(path); ok && !lapsed[path] {
				changes = append(changes, c)
			}
		}
	})
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Root, b.Root), cmp.Compare(a.Path, b.Path))
	})
	return changes, err
}

// waiting returns the change at a path that has an entry, unless the host has it or is never to get it.
func (s *Store) waiting(path string) (Change, bool) {
	e := s.entries[path]
	v, ok := s.versionOf(e)
	c := Change{Root: s.root, Path: path, Data: s.DataPath(e.Data), Base: e.Base, Time: time.UnixMilli(e.since), version: v}
	if l := s.loans[path]; s.borrowed(path) {
		c.Lender, c.original, c.lenderDir = l.Lender, l.Original, s.sibling(l.Lender)
	}
	c.Aside = e.aside != nil && *e.aside == v
	return c, ok && !e.Scratch && (!c.Aside || !e.given) && (e.applied == nil || *e.applied != v)
}

// Uses returns the stored contents that what is held in a receipt's folder rests on.
func Uses(dir string) (uses []content.Use, err error) {
	use := func(stamps ...Stamp) {
		for _, s := range stamps {
			if !s.Sum.IsZero() {
				uses = append(uses, content.Use{Sum: s.Sum, Size: s.Size})
			}
		}
	}
	err = eachStore(dir, func(s *Store) {
		for _, e := range s.entries {
			use(e.Base)
		}
		for _, l := range s.loans {
			use(l.Content, l.Base)
		}
	})
	return uses, err
}

func eachStore(dir string, visit func(*Store)) error {
	keys, err := os.ReadDir(filepath.Join(dir, "held"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, key := range keys {
		s := newStore(filepath.Join(dir, "held", key.Name()), "")
		if err := s.load(os.O_RDONLY); err != nil {
			return err
		}
		visit(s)
		if err := s.Close(); err != nil {
			return err
		}
	}
	return nil
}

// Settle records that c, a result of List, was applied and left the host's file
// as host says. If the guest has changed the path again, that change still waits.
func Settle(dir string, c Change, host Stamp) error {
	if c.Lender != "" {
		err := appendTo(c.lenderDir, c.Root, record{Path: disk.RawString(c.Path), Entry: &Entry{Base: host}, Applied: &c.original})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return appendTo(dir, c.Root, record{Path: disk.RawString(c.Path), Entry: &Entry{Base: host}, Applied: &c.version})
}

// SetAside records that c is not to be applied. The guest goes on seeing it, and if it changes the path again, that waits.
func SetAside(dir string, c Change) error {
	return appendTo(dir, c.Root, record{Path: disk.RawString(c.Path), Aside: &c.version})
}

// Rebase records that c is a change to base from now on.
func Rebase(dir string, c Change, base Stamp) error {
	none := version{Data: math.MaxUint64}
	return appendTo(dir, c.Root, record{Path: disk.RawString(c.Path), Entry: &Entry{Base: base}, Applied: &none})
}

// appendTo adds to the log of a store that another process may have open.
func appendTo(dir, root string, r record) error {
	f, err := os.OpenFile(filepath.Join(storeDir(dir, root), "log"), os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(locked(f, func() error { return appendLine(f, []record{r}, false) }), f.Close())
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
	info, err := nofollow.Lstat(s.DataPath(e.Data))
	if err != nil {
		return version{}, false
	}
	return version{e.Data, StampOf(info)}, true
}
