package pages

import (
	"bytes"
	"context"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/jetable/jetable/internal/host/nofollow"
)

// A Mapping is memory that began as a copy of a file.
type Mapping interface {
	io.ReaderAt
	io.WriterAt
	// Written says of some pages, the first of which is given, whether they may differ from the file's.
	Written(page int, written []bool) error
}

// Mapped is a Mapping with its file, which never changes. Only the pages that were written cost anything to save.
type Mapped struct {
	Mapping
	base *os.File
	// inBase is by page, and false for a hole.
	inBase []bool
}

// Map joins a mapping to the first size bytes of base, which are whole pages.
func Map(m Mapping, base *os.File, size int64) *Mapped {
	inBase := make([]bool, pagesIn(size))
	for at := int64(0); at < size; {
		start, end := nofollow.NextData(base, at, size)
		for page := int(start / pageSize); start < size && page < pagesIn(min(end, size)); page++ {
			inBase[page] = true
		}
		at = end
	}
	return &Mapped{m, base, inBase}
}

func (m *Mapped) size() int64 { return int64(len(m.inBase)) * pageSize }

// windowPages are asked about at once.
const windowPages = 16 << 10

// StageMapped is Stage for memory that is mapped. A Tracker is for one such mapping.
func (t *Tracker) StageMapped(ctx context.Context, m *Mapped) error {
	if err := t.begin(m.size()); err != nil {
		return err
	}
	type job struct {
		stretch
		written bool
	}
	var unasked error
	err := each(ctx, func(yield func(job) bool) {
		written := make([]bool, windowPages)
		for first := 0; first < len(m.inBase); first += windowPages {
			written = written[:min(windowPages, len(m.inBase)-first)]
			if unasked = m.Written(first, written); unasked != nil {
				return
			}
			var j job
			for i, own := range written {
				page := first + i
				if !own && t.settle(page, m.inBase[page]) {
					continue
				}
				if j.page+j.count != page || j.written != own || j.count == stretchPages {
					if j.count > 0 && !yield(j) {
						return
					}
					j = job{stretch{page, 0}, own}
				}
				j.count++
			}
			if j.count > 0 && !yield(j) {
				return
			}
		}
	}, stretchPages, func(j job, buffer []byte) error {
		from := io.ReaderAt(m.base)
		if j.written {
			from = m
		}
		err := t.stage(from, j.stretch, buffer[:j.count*pageSize])
		for i := range j.count {
			t.asBase[j.page+i] = err == nil && !j.written
		}
		return err
	})
	if err != nil {
		return err
	}
	return unasked
}

// settle takes note of a page that is the base's, and reports whether that needs no reading.
func (t *Tracker) settle(page int, inBase bool) bool {
	if inBase {
		return t.asBase[page] && t.sums[page] != unknown
	}
	t.empty(page)
	return true
}

// Adopt is Load for a mapping whose base is the file that was saved at path. It reads no page.
func (t *Tracker) Adopt(path string) error {
	return t.load(path, func(x index) error {
		for _, p := range x.Packs {
			for _, f := range p.Frames {
				for page := range f.all {
					t.sums[page], t.asBase[page] = unread, true
				}
			}
		}
		return nil
	})
}

// LoadMapped is Load into a new mapping of any base of the same size. It writes only the pages that differ, so the rest stay shared.
func (t *Tracker) LoadMapped(ctx context.Context, path string, m *Mapped) error {
	return t.load(path, func(x index) error {
		if x.Size != m.size() {
			return errDamaged
		}
		if err := x.unpack(ctx, path, differing{m}, t.saw); err != nil {
			return err
		}
		empty := make([]byte, pageSize)
		for page, inBase := range m.inBase {
			if inBase && t.sums[page] == zeros {
				if _, err := (differing{m}).WriteAt(empty, int64(page)*pageSize); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// differing writes whole pages, a frame's worth at most, and leaves out those that the base has.
type differing struct{ *Mapped }

var frameBuffers = sync.Pool{New: func() any { return new([framePages * pageSize]byte) }}

func (d differing) WriteAt(data []byte, at int64) (int, error) {
	page, count := int(at/pageSize), len(data)/pageSize
	if !slices.Contains(d.inBase[page:][:count], true) {
		return d.Mapping.WriteAt(data, at)
	}
	base := frameBuffers.Get().(*[framePages * pageSize]byte)
	defer frameBuffers.Put(base)
	if err := readPadded(d.base, base[:len(data)], page); err != nil {
		return 0, err
	}
	for start := 0; start < len(data); start += pageSize {
		end := start
		for end < len(data) && !bytes.Equal(data[end:][:pageSize], base[end:][:pageSize]) {
			end += pageSize
		}
		if end > start {
			if _, err := d.Mapping.WriteAt(data[start:end], at+int64(start)); err != nil {
				return 0, err
			}
		}
		start = end
	}
	return len(data), nil
}
