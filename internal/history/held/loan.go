package held

import (
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/disk"
)

// A project's next sandbox gets a copy of what an earlier one holds. The change stays the
// lender's: the copy waits only while the original does, and to apply one is to apply both.
// Once the guest changes the copy it is its own, and the original waits no longer.

type loan struct {
	// Lender is a receipt's ID, or "" in the record that ends a loan.
	Lender string `json:"lender,omitempty"`
	// Original is the lender's version, and Copy the one here.
	Original version `json:"original,omitzero"`
	Copy     version `json:"copy,omitzero"`
	// Content is what the guest was given, in place of Base.
	Content Stamp `json:"content,omitzero"`
	Base    Stamp `json:"base,omitzero"`
}

// withdrawnFile is in a receipt's folder, and was written when its sandbox's work was undone.
const withdrawnFile = "withdrawn"

// Withdraw stops lending what a receipt's folder holds so far, which goes on waiting.
// What it has taken over is its lenders' again.
func Withdraw(dir string) {
	_ = os.WriteFile(filepath.Join(dir, withdrawnFile), nil, 0o600) // An undo goes on where the disk is full.
}

// Relend takes back Withdraw.
func Relend(dir string) { _ = os.Remove(filepath.Join(dir, withdrawnFile)) }

func withdrawn(dir string) (when time.Time) {
	if info, err := os.Stat(filepath.Join(dir, withdrawnFile)); err == nil {
		when = info.ModTime()
	}
	return when
}

// Offered returns what a receipt's folder has to lend for one shared folder.
func Offered(dir, root string) (changes []Change, err error) {
	s, undone := newStore(storeDir(dir, root), root), withdrawn(dir)
	if err := s.load(os.O_RDONLY); err != nil {
		return nil, err
	}
	folders := map[string]bool{}
	for path := range s.entries {
		if c, ok := s.waiting(path); ok && !c.Aside && c.Lender == "" && c.Time.After(undone) {
			changes = append(changes, c)
			s.addFolders(folders, path)
		}
	}
	for path := range folders { // The lender of these may have withdrawn them.
		if c, ok := s.waiting(path); ok && s.borrowed(path) {
			changes = append(changes, c)
		}
	}
	return changes, s.Close()
}

// addFolders adds the folders that an entry cannot be seen without.
func (s *Store) addFolders(folders map[string]bool, name string) {
	for dir := path.Dir(name); !s.entries[name].Deleted() && dir != "." && !folders[dir]; dir = path.Dir(dir) {
		folders[dir] = true
	}
}

// Has reports whether a receipt's folder has ever held anything for a shared folder.
func Has(dir, root string) bool {
	_, err := os.Stat(storeDir(dir, root))
	return err == nil
}

// Borrow has the guest see v, for the lender's change c, where the host has base.
func (s *Store) Borrow(store *content.Store, lender string, c Change, v journal.Version, base Stamp) error {
	edits, err := s.Put(c.Path, v, journal.Holding{Base: base.Version(store)}, map[uint64]uint64{})
	if err = errors.Join(err, s.create()); err != nil {
		return err
	}
	entry := edits[len(edits)-1].Entry
	l := &loan{Lender: lender, Original: c.version, Content: Keep(store, v), Base: base}
	l.Copy, _ = s.versionOf(*entry)
	path := disk.RawString(c.Path)
	return s.write([]record{{Path: path, Entry: entry, Time: c.Time.UnixMilli()}, {Path: path, Loan: l}})
}

// borrowed reports whether a path is as it was lent.
func (s *Store) borrowed(path string) bool {
	l, lent := s.loans[path]
	e, isHeld := s.entries[path]
	if !lent || !isHeld {
		return false
	}
	v, ok := s.versionOf(e)
	return ok && v == l.Copy
}

// sibling returns the folder of another receipt.
func (s *Store) sibling(id string) string {
	return filepath.Join(s.dir, "../../..", filepath.Base(id))
}

// lapsed returns the borrowed paths whose originals no longer wait.
func (s *Store) lapsed() map[string]bool {
	lapsed, originals := map[string]bool{}, map[string]map[string]version{}
	for path, l := range s.loans {
		if originals[l.Lender] == nil {
			originals[l.Lender] = map[string]version{}
			changes, _ := Offered(s.sibling(l.Lender), s.root)
			for _, c := range changes {
				originals[l.Lender][c.Path] = c.version
			}
		}
		if v, waits := originals[l.Lender][path]; s.borrowed(path) && (!waits || v != l.Original) {
			lapsed[path] = true
		}
	}
	return lapsed
}

func (s *Store) endLoan(path string) error {
	return s.write([]record{{Path: disk.RawString(path), Loan: &loan{}}})
}

// takeOver ends the loan of a path at which the guest now has another version.
func (s *Store) takeOver(store *content.Store, path string, now journal.Version) error {
	if l := s.loans[path]; !s.Apart && !l.Content.Is(store, now) {
		// If the lender is gone, there is nothing left to wait.
		_ = appendTo(s.sibling(l.Lender), s.root, record{
			Path: disk.RawString(path), Aside: &l.Original, By: filepath.Base(filepath.Join(s.dir, "../..")), Time: time.Now().UnixMilli(),
		})
	}
	return s.endLoan(path)
}

// returnable returns the lapsed paths, but for the folders that other entries need and that the host lacks.
func (s *Store) returnable(host func(path string) Stamp) []string {
	lapsed, folders := s.lapsed(), map[string]bool{}
	if len(lapsed) == 0 {
		return nil
	}
	for path := range s.entries {
		if !lapsed[path] {
			s.addFolders(folders, path)
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Keys(lapsed)), func(path string) bool { return folders[path] && !host(path).Mode.IsDir() })
}

// Tidy drops the loans that have lapsed, and what the guest has put back as the host still has it.
// host says how that is. The next Sweep returns the paths.
func (s *Store) Tidy(store *content.Store, host func(path string) Stamp) error {
	if s.log == nil {
		return nil
	}
	paths := s.returnable(host)
	for path := range s.past.dirty {
		if e := s.entries[path]; !s.Apart && !e.Scratch && !e.Deleted() && e.Base.Present {
			if v, err := s.Version(path); err == nil && (v.Links < 2 || v.IsDir()) && e.Base.Is(store, v) && e.Base.Matches(host(path)) {
				paths = append(paths, path)
			}
		}
	}
	for _, path := range paths {
		s.settled[path] = struct{}{}
	}
	return s.drop(paths)
}
