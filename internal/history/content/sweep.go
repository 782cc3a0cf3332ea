package content

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/disk"
)

// A Use is a content that a receipt refers to.
type Use struct {
	Sum  Sum
	Size int64
}

// smallPack is the size under which Sweep joins packs.
const smallPack = 1 << 20

// Sweep removes all but the contents that used returns, which it calls once no
// writer can add a use. It returns disk.ErrLocked while there is a writer.
func Sweep(dir string, used func() ([]Use, error)) (err error) {
	s := Open(dir)
	if s.lock, err = disk.TryLock(filepath.Join(dir, lockFile)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	uses, err := used()
	if err != nil {
		return err
	}
	if err := s.load(true); err != nil {
		return err
	}
	live, err := s.mark(uses)
	if err != nil {
		return err
	}
	if len(uses) == 0 {
		s.Release()
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		var sum Sum
		if name, whole := strings.CutSuffix(entry.Name(), wholeSuffix); whole && sum.UnmarshalText([]byte(name)) == nil && !live[sum] {
			err = errors.Join(err, os.Remove(s.wholePath(sum)))
		}
	}
	return errors.Join(err, s.repack(live))
}

func (s *Store) mark(uses []Use) (map[Sum]bool, error) {
	live, walked := map[Sum]bool{}, map[Sum]bool{}
	for _, use := range uses {
		live[use.Sum] = true
		if _, inPieces := s.blobs[use.Sum]; inPieces && use.Size > maxPiece && !walked[use.Sum] {
			walked[use.Sum] = true
			if err := s.walk(use.Sum, func(r reference, _ bool) { live[r.sum] = true }); err != nil && !errors.Is(err, ErrMissing) {
				return nil, err
			}
		}
	}
	return live, nil
}

// repack copies the live blobs out of each pack that has others too, and removes it.
// Those with the least to copy come first, so that it gets on with little free space.
func (s *Store) repack(live map[Sum]bool) error {
	keep, size := map[*pack][]place{}, map[*pack]int64{}
	for sum, at := range s.blobs {
		if live[sum] {
			keep[at.pack], size[at.pack] = append(keep[at.pack], at), size[at.pack]+at.end()-at.offset
		}
	}
	packs := slices.SortedFunc(maps.Values(s.packs), func(a, b *pack) int { return cmp.Compare(size[a], size[b]) })
	many := len(packs) > 8 && size[packs[8]] < smallPack
	for _, p := range packs {
		if size[p] == p.scanned && p.indexed == p.scanned && size[p] > 0 && (size[p] >= smallPack || !many) {
			continue
		}
		slices.SortFunc(keep[p], func(a, b place) int { return cmp.Compare(a.offset, b.offset) })
		for _, at := range keep[p] {
			record := make([]byte, at.end()-at.offset)
			if err := s.readAt(p, record, at.offset); err != nil {
				return err
			}
			if err := cmp.Or(s.leaveFullPack(), s.append(record)); err != nil {
				return err
			}
		}
		if err := s.sync(); err != nil {
			return err
		}
		for _, suffix := range []string{indexSuffix, packSuffix} {
			if err := os.Remove(p.path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}
