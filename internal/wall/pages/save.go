package pages

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/jetable/jetable/internal/host/disk"
)

// A save holds on to no pack of which it uses less than one part in sparsest, and to no more than
// maxPacks, by the time of the save after it. So it stays small however many came before.
const (
	sparsest = 4
	maxPacks = 32
)

// Save makes path an index of the file as it was last staged.
func (t *Tracker) Save(ctx context.Context, path string) error {
	defer t.Unstage()
	added, err := t.writePack(ctx)
	if err != nil {
		return err
	}
	packs := without(t.last.Packs, func(page int) bool { return t.changed[page] })
	if added.Frames != nil {
		packs = append(packs, added)
	}
	for _, old := range t.last.Packs {
		if !slices.ContainsFunc(packs, func(p pack) bool { return p.ID == old.ID }) {
			_ = os.Remove(packPath(t.own, old.ID))
		}
	}
	t.last.Packs = packs
	clear(t.changed)
	t.retire()
	if err := link(t.last, t.own, path); err != nil {
		return err
	}
	return t.last.write(path)
}

func link(x index, from, to string) error {
	for _, p := range x.Packs {
		if err := disk.Link(packPath(from, p.ID), packPath(to, p.ID)); err != nil {
			return err
		}
	}
	return nil
}

// retire has the next save store again the pages of the packs that are least worth keeping.
func (t *Tracker) retire() {
	byUse := slices.SortedFunc(slices.Values(t.last.Packs), func(a, b pack) int { return b.used() - a.used() })
	for rank, p := range byUse {
		if rank < maxPacks-1 && p.used()*sparsest >= p.Pages {
			continue
		}
		for _, f := range p.Frames {
			for page := range f.all {
				t.sums[page] = unknown
			}
		}
	}
}

// writePack compresses the spool. A pack with no frame has no file.
func (t *Tracker) writePack(ctx context.Context) (p pack, err error) {
	p.ID = rand.Text()[:12]
	file, err := os.OpenFile(packPath(t.own, p.ID), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return p, err
	}
	var mu sync.Mutex // for p and end
	var end int64
	err = each(ctx, t.frames, 3*framePages, func(f frame, buffer []byte) error {
		count := 0
		for _, r := range f.Runs {
			if err := readPadded(t.spool, buffer[r.Slot*pageSize:][:r.Count*pageSize], r.Page); err != nil {
				return err
			}
			count += r.Count
		}
		packed := encoder().EncodeAll(buffer[:count*pageSize], buffer[framePages*pageSize:][:0])
		mu.Lock()
		defer mu.Unlock()
		if err := disk.CheckRoom(file, int64(len(packed))); err != nil {
			return err
		}
		f.Offset, f.Length = end, len(packed)
		p.Frames, p.Pages, end = append(p.Frames, f), p.Pages+count, end+int64(len(packed))
		_, err := file.Write(packed)
		return err
	})
	if err = errors.Join(err, file.Close()); err != nil || p.Frames == nil {
		_ = os.Remove(file.Name())
	}
	return p, err
}

// frames deals out the pages in the spool.
func (t *Tracker) frames(yield func(frame) bool) {
	var f frame
	slot := 0
	for page, changed := range t.changed {
		if !changed || t.sums[page] == zeros {
			continue
		}
		f.add(page, slot)
		if slot++; slot == framePages {
			if !yield(f) {
				return
			}
			f, slot = frame{}, 0
		}
	}
	if slot > 0 {
		yield(f)
	}
}

func readPadded(f io.ReaderAt, data []byte, page int) error {
	n, err := f.ReadAt(data, int64(page)*pageSize)
	if clear(data[n:]); errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
