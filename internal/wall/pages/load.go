package pages

import (
	"context"
	"fmt"
	"os"
	"slices"
)

// Unpack writes the file that was saved at path into to, which is all zeros.
func Unpack(ctx context.Context, path string, to *os.File) error {
	x, err := readIndex(path)
	if err != nil {
		return err
	}
	return x.unpack(ctx, path, to, func(int, []byte) {})
}

// Load is Unpack, after which a new Tracker's first save of to stores only what has changed.
func (t *Tracker) Load(ctx context.Context, path string, to *os.File) error {
	x, err := readIndex(path)
	if err != nil {
		return err
	}
	t.resize(x.Size)
	if err := x.unpack(ctx, path, to, func(page int, data []byte) { t.sums[page] = sumOf(data) }); err != nil {
		return err
	}
	t.last = x
	t.retire()
	return link(x, path, t.own)
}

func (x index) unpack(ctx context.Context, path string, to *os.File, saw func(page int, data []byte)) error {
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
	return to.Truncate(x.Size)
}
