package pages

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
)

// Unpack writes the file that was saved at path into to, which is all zeros.
func Unpack(ctx context.Context, path string, to *os.File) error {
	x, err := readIndex(path)
	if err != nil {
		return err
	}
	if err := x.unpack(ctx, path, to, func(int, []byte) {}); err != nil {
		return err
	}
	return to.Truncate(x.Size)
}

// Load is Unpack into a file that has its size already. A new Tracker's first save of that then stores only what has changed.
func (t *Tracker) Load(ctx context.Context, path string, to io.WriterAt) error {
	return t.load(path, func(x index) error { return x.unpack(ctx, path, to, t.saw) })
}

// load makes the save at path the last one. fill must give each of its pages a sum.
func (t *Tracker) load(path string, fill func(index) error) error {
	x, err := readIndex(path)
	if err != nil {
		return err
	}
	t.resize(x.Size)
	if err := fill(x); err != nil {
		return err
	}
	t.last = x
	t.retire()
	return link(x, path, t.own)
}

func (t *Tracker) saw(page int, data []byte) { t.sums[page] = sumOf(data) }

func (x index) unpack(ctx context.Context, path string, to io.WriterAt, saw func(page int, data []byte)) error {
	for _, p := range x.Packs {
		file, err := os.Open(packPath(path, p.ID))
		if err != nil {
			return err
		}
		err = each(ctx, slices.Values(p.Frames), 3*framePages, func(f frame, buffer []byte) error {
			data, packed := buffer[:0:framePages*pageSize], buffer[framePages*pageSize:][:f.Length]
			_, err := file.ReadAt(packed, f.Offset)
			if err == nil {
				data, err = decoder().DecodeAll(packed, data) // which has a checksum
			}
			if err != nil || slices.ContainsFunc(f.Runs, func(r run) bool { return (r.Slot+r.Count)*pageSize > len(data) }) {
				return fmt.Errorf("cannot read %s: %w", file.Name(), errDamaged)
			}
			for page, slot := range f.all {
				saw(page, data[slot*pageSize:][:pageSize])
			}
			for _, r := range f.Runs {
				at := int64(r.Page) * pageSize
				if _, err := to.WriteAt(data[r.Slot*pageSize:][:min(int64(r.Count)*pageSize, x.Size-at)], at); err != nil {
					return err
				}
			}
			return nil
		})
		if _ = file.Close(); err != nil {
			return err
		}
	}
	return nil
}
