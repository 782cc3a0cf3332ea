// Package pages saves a large file again and again, each time storing only the pages that have changed.
//
// A saved file is an index, and beside it the packs that the index names:
//
//	NAME      a line that gives the format, then compressed JSON: which frame has each page that is not zero
//	NAME.ID   a pack: frames of pages, each compressed by itself
//
// A pack never changes, and each save has its own hard link to every pack that it needs.
// So no save rests on another, and the file system frees a pack with the last that used it.
//
// The pages are a guest's, and are never interpreted. The index is this program's own.
package pages

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	pageSize   = 4096
	framePages = 256

	magic     = "jetable pages "
	firstLine = magic + "1\n"
)

var errDamaged = errors.New("it is damaged")

type index struct {
	Size  int64  `json:"size"`
	Packs []pack `json:"packs"`
}

type pack struct {
	ID string `json:"id"`
	// Pages counts those in the file, whether this index uses them or not.
	Pages  int     `json:"pages"`
	Frames []frame `json:"frames"`
}

type frame struct {
	Offset int64 `json:"offset"`
	Length int   `json:"length"`
	Runs   []run `json:"runs"`
}

// A run is Count pages, which start at Page in the file and at Slot in their frame.
type run struct {
	Page  int `json:"page"`
	Slot  int `json:"slot"`
	Count int `json:"count"`
}

func (f *frame) add(page, slot int) {
	if n := len(f.Runs) - 1; n >= 0 && f.Runs[n].Page+f.Runs[n].Count == page && f.Runs[n].Slot+f.Runs[n].Count == slot {
		f.Runs[n].Count++
	} else {
		f.Runs = append(f.Runs, run{page, slot, 1})
	}
}

// all yields each page of the frame, and its slot.
func (f frame) all(yield func(page, slot int) bool) {
	for _, r := range f.Runs {
		for i := range r.Count {
			if !yield(r.Page+i, r.Slot+i) {
				return
			}
		}
	}
}

func (p pack) used() (pages int) {
	for _, f := range p.Frames {
		for _, r := range f.Runs {
			pages += r.Count
		}
	}
	return pages
}

// without returns the packs less the pages that are gone, and less the frames and packs which that empties.
func without(packs []pack, gone func(page int) bool) (left []pack) {
	for _, p := range packs {
		frames := p.Frames
		p.Frames = nil
		for _, f := range frames {
			kept := frame{Offset: f.Offset, Length: f.Length}
			for page, slot := range f.all {
				if !gone(page) {
					kept.add(page, slot)
				}
			}
			if kept.Runs != nil {
				p.Frames = append(p.Frames, kept)
			}
		}
		if p.Frames != nil {
			left = append(left, p)
		}
	}
	return left
}

func pagesIn(size int64) int { return int((size + pageSize - 1) / pageSize) }

func packPath(index, id string) string { return index + "." + id }

// These fail only for bad options.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(framePages*pageSize), zstd.WithEncoderConcurrency(workers))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(1<<30), zstd.WithDecoderConcurrency(workers))
		return d
	})
)

func (x index) write(path string) error {
	data, err := json.Marshal(x)
	if err != nil {
		return err
	}
	return os.WriteFile(path, encoder().EncodeAll(data, []byte(firstLine)), 0o600)
}

func readIndex(path string) (x index, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return x, err
	}
	data, known := bytes.CutPrefix(data, []byte(firstLine))
	if !known && bytes.HasPrefix(data, []byte(magic)) {
		return x, fmt.Errorf("%s has a format that this jetable does not know; upgrade jetable", path)
	}
	if data, err = decoder().DecodeAll(data, nil); !known || err != nil || json.Unmarshal(data, &x) != nil || !x.sound() {
		return x, fmt.Errorf("cannot read %s: %w", path, errDamaged)
	}
	return x, nil
}

func (x index) sound() bool {
	unsound := func(r run) bool {
		return r.Page < 0 || r.Slot < 0 || r.Count < 1 || r.Count > framePages-r.Slot || r.Count > pagesIn(x.Size)-r.Page
	}
	return x.Size >= 0 && !slices.ContainsFunc(x.Packs, func(p pack) bool {
		return strings.ContainsRune(p.ID, filepath.Separator) || slices.ContainsFunc(p.Frames, func(f frame) bool {
			return f.Length < 0 || f.Length > 2*framePages*pageSize || slices.ContainsFunc(f.Runs, unsound)
		})
	})
}

// IsIndex reports whether the file at path is an index, of any format.
func IsIndex(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	head := make([]byte, len(magic))
	_, _ = f.ReadAt(head, 0)
	return string(head) == magic
}

// Measure returns the size of a saved file, and how much of that is not zero.
func Measure(path string) (size, used int64, err error) {
	x, err := readIndex(path)
	for _, p := range x.Packs {
		used += int64(p.used()) * pageSize
	}
	return x.Size, used, err
}

// RemovePacks removes those of an index that has been replaced.
func RemovePacks(path string) {
	entries, _ := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), packPath(filepath.Base(path), "")) {
			_ = os.Remove(filepath.Join(filepath.Dir(path), entry.Name()))
		}
	}
}
