package held

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
)

// An Entry says that the guest sees something other than the host's file at a path.
type Entry struct {
	// Data is the number of the guest's version, or 0 if the guest deleted the path.
	Data uint64 `json:"data,omitempty"`
	// Type is the version's type. A pipe or socket is stored as an empty file.
	Type fs.FileMode `json:"type,omitempty"`
	// Ino, unless 0, is the inode number that the guest knew the file by before it was held.
	Ino uint64 `json:"ino,omitempty"`
	// Base is what the host had when the path was first held.
	Base Stamp `json:"base,omitzero"`
	// Scratch marks what belongs to the sandbox alone and is never applied.
	Scratch bool `json:"scratch,omitempty"`

	since          int64 // in milliseconds since 1970
	applied, aside *version
	given          bool // aside is how it was laid
}

// Deleted reports whether the guest sees nothing at the path.
func (e Entry) Deleted() bool { return e.Data == 0 }

// An Edit sets the entry of a path, or drops it when Entry is nil.
type Edit struct {
	Path  string
	Entry *Entry
}

// A Store is the running sandbox's side of one folder's held writes. It touches
// the disk only once something is held. It is not safe for concurrent use.
type Store struct {
	// Apart says that it is a review's, which holds every write and changes nothing for others.
	Apart bool

	dir, root string

	log    *os.File // nil until there is one
	offset int64    // how much of the log is reflected below
	opened bool     // any line that is read from now on is another process's news

	skims  bool            // it leaves out the marked lines
	marked bool            // the log has some
	mixed  map[string]bool // paths that have had a scratch entry in a line that is not marked

	entries  map[string]Entry
	names    map[string]map[string]struct{} // the entries' names, by folder
	beneath  map[string]int                 // how many entries lie anywhere below a folder
	lastData uint64
	settled  map[string]struct{} // applied or rewritten by another process since the last Sweep
	loans    map[string]loan
	past     past
}

// Open opens the store for the shared folder root in a receipt's folder.
func Open(dir, root string) (*Store, error) {
	s := newStore(storeDir(dir, root), root)
	s.skims = false
	err := s.load(os.O_RDWR | os.O_APPEND)
	s.opened = true
	return s, err
}

func storeDir(dir, root string) string {
	sum := sha256.Sum256([]byte(root))
	return filepath.Join(dir, "held", hex.EncodeToString(sum[:8]))
}

func newStore(dir, root string) *Store {
	return &Store{
		dir: dir, root: root, skims: true,
		mixed:   map[string]bool{},
		entries: map[string]Entry{},
		names:   map[string]map[string]struct{}{},
		beneath: map[string]int{},
		settled: map[string]struct{}{},
		loans:   map[string]loan{},
		past:    past{dirty: map[string]bool{}},
	}
}

// Close releases the log.
func (s *Store) Close() error {
	if s.log == nil {
		return nil
	}
	return s.log.Close()
}

// Get returns the entry of a path.
func (s *Store) Get(path string) (Entry, bool) {
	e, ok := s.entries[path]
	return e, ok
}

// Names yields the names that have an entry directly in a folder.
func (s *Store) Names(dir string) iter.Seq[string] { return maps.Keys(s.names[dir]) }

// Beneath reports whether any path below a folder has an entry.
func (s *Store) Beneath(dir string) bool { return s.beneath[dir] > 0 }

// DataPath returns where a version is stored, or "" for number 0.
func (s *Store) DataPath(n uint64) string {
	if n == 0 {
		return ""
	}
	return filepath.Join(s.dir, "data", strconv.FormatUint(n, 10))
}

// NewData has write make a version at a fresh path, where it must not replace one, and returns its number.
func (s *Store) NewData(write func(path string) error) (uint64, error) {
	if err := s.create(); err != nil {
		return 0, err
	}
	s.lastData = max(s.lastData+1, uint64(time.Now().UnixNano())) // an undo may be making versions too
	path := s.DataPath(s.lastData)
	err := write(path)
	if errors.Is(err, fs.ErrExist) && os.Remove(path) == nil { // a killed sandbox has left a version that it never committed
		err = write(path)
	}
	if err != nil {
		_ = os.Remove(path)
		return 0, err
	}
	return s.lastData, nil
}

// Commit makes all of the edits or none, also when the process is killed, and
// deletes the versions that they leave unused.
func (s *Store) Commit(edits ...Edit) error {
	if err := s.create(); err != nil {
		return err
	}
	unused := map[uint64]bool{}
	records := make([]record, len(edits))
	for i, edit := range edits {
		records[i] = record{Path: disk.RawString(edit.Path), Entry: edit.Entry, Time: time.Now().UnixMilli()}
		unused[s.entries[edit.Path].Data] = true
	}
	if err := s.write(records); err != nil {
		return fmt.Errorf("cannot store a held change: %w", err)
	}
	for _, edit := range edits {
		s.Touch(edit.Path, false)
		if edit.Entry != nil {
			delete(unused, edit.Entry.Data)
		}
	}
	delete(unused, 0)
	for n := range unused {
		_ = os.Remove(s.DataPath(n))
	}
	return nil
}

// MarkApplied notes that the host has all that matters of a path's version,
// which the guest keeps seeing.
func (s *Store) MarkApplied(path string, host Stamp) error {
	v, _ := s.versionOf(s.entries[path])
	defer delete(s.settled, path)
	return s.write([]record{{Path: disk.RawString(path), Entry: &Entry{Base: host}, Applied: &v}})
}

// Sweep drops the entries that another process has applied and that the guest
// has not changed since. It returns the paths that show something else through another's doing.
func (s *Store) Sweep() ([]string, error) {
	if s.log == nil {
		return nil, nil
	}
	if err := s.catchUp(); err != nil {
		return nil, err
	}
	var paths []string
	for path := range s.settled {
		e := s.entries[path]
		if v, ok := s.versionOf(e); ok && e.applied != nil && *e.applied == v {
			paths = append(paths, path)
		}
	}
	changed := slices.Collect(maps.Keys(s.settled))
	clear(s.settled)
	return changed, s.drop(paths)
}

func (s *Store) drop(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	edits := make([]Edit, len(paths))
	for i, path := range paths {
		if edits[i].Path = path; s.borrowed(path) { // It was never this sandbox's change.
			if err := s.endLoan(path); err != nil {
				return err
			}
		}
	}
	return s.Commit(edits...)
}

// replay brings the index in line with one record of the log.
func (s *Store) replay(r record) {
	p := string(r.Path)
	old, had := s.entries[p]
	switch {
	case r.Loan != nil:
		if s.loans[p] = *r.Loan; r.Loan.Lender == "" {
			delete(s.loans, p)
		}
	case r.Aside != nil:
		if old.aside, old.given = r.Aside, r.Given; had && (r.By == "" || withdrawn(s.sibling(r.By)).UnixMilli() < r.Time) {
			s.entries[p] = old
		}
	case r.Entry == nil:
		if had {
			delete(s.entries, p)
			s.count(p, -1)
		}
	case r.Applied != nil:
		if had {
			old.Base, old.applied = r.Entry.Base, r.Applied
			s.entries[p] = old
			s.settled[p] = struct{}{}
		}
	default:
		e := *r.Entry
		e.since, e.applied, e.aside = r.Time, nil, nil
		if had {
			e.since, e.Base = old.since, old.Base // only applying moves the base
		} else {
			s.count(p, +1)
		}
		s.entries[p] = e
		s.lastData = max(s.lastData, e.Data)
	}
}

// count adds a path to the indexes by folder, or takes it out.
func (s *Store) count(p string, delta int) {
	if p == "." {
		return
	}
	dir, name := path.Dir(p), path.Base(p)
	if delta > 0 {
		if s.names[dir] == nil {
			s.names[dir] = map[string]struct{}{}
		}
		s.names[dir][name] = struct{}{}
	} else if delete(s.names[dir], name); len(s.names[dir]) == 0 {
		delete(s.names, dir)
	}
	for ; ; dir = path.Dir(dir) {
		if s.beneath[dir] += delta; s.beneath[dir] == 0 {
			delete(s.beneath, dir)
		}
		if dir == "." || dir == "/" {
			return
		}
	}
}
