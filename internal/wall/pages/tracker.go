package pages

import (
	"cmp"
	"context"
	"hash/maphash"
	"io"
	"iter"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/nofollow"
)

var workers = min(runtime.NumCPU(), 8)

// A sum tells one content of a page from another. Its seed is secret, so a guest cannot hide a change.
type sum uint64

const (
	zeros   sum = iota
	unknown     // the page counts as changed, whatever it holds
	unread      // the page is as in the last save, and its sum was never needed
)

var (
	seed       = maphash.MakeSeed()
	sumOfZeros = maphash.Bytes(seed, make([]byte, pageSize))
)

func sumOf(page []byte) sum {
	if s := maphash.Bytes(seed, page); s != sumOfZeros {
		return max(sum(s), unread+1)
	}
	return zeros
}

// A Tracker saves one file, in two steps. Only Stage needs the file to be still, and it is
// quick if it has just run while the file was not. A Tracker is not safe for concurrent use.
type Tracker struct {
	// own is a path as for an index. Beside it are links to the packs, which may outlast every save.
	own  string
	last index

	// These are by page. A changed page is in the spool, at its own offset, unless it is zeros.
	sums    []sum
	changed []bool
	spool   *os.File
	// asBase says that a page's sum is of what a mapping's base has there.
	asBase []bool
}

// NewTracker returns a Tracker whose own files have names that start with path. The caller removes them.
func NewTracker(path string) *Tracker { return &Tracker{own: path} }

// A stretch is some pages that follow each other.
type stretch struct{ page, count int }

// stretchPages fit in a processor's cache, between being read and being summed.
const stretchPages = 64

// Stage sets aside the pages of f that have changed. Save or Unstage must follow.
func (t *Tracker) Stage(ctx context.Context, f *os.File) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if err := t.begin(info.Size()); err != nil {
		return err
	}
	return each(ctx, t.data(f), stretchPages, func(s stretch, buffer []byte) error { return t.stage(f, s, buffer[:s.count*pageSize]) })
}

func (t *Tracker) begin(size int64) (err error) {
	if t.spool == nil {
		if t.spool, err = os.Create(t.own); err != nil {
			return err
		}
		_ = os.Remove(t.own) // so it is gone after a crash, and mostly before it reaches the disk
	}
	t.resize(size)
	return nil
}

func (t *Tracker) resize(size int64) {
	t.last.Size = size
	if more := pagesIn(size) - len(t.sums); more > 0 {
		t.sums, t.changed, t.asBase = grown(t.sums, more), grown(t.changed, more), grown(t.asBase, more)
	}
}

// grown leaves a new slice untouched, so that the part for pages that are never used takes no memory.
func grown[T any](s []T, more int) []T {
	if s == nil {
		return make([]T, more)
	}
	return append(s, make([]T, more)...)
}

// empty takes note of a hole.
func (t *Tracker) empty(page int) {
	if t.sums[page] != zeros {
		t.sums[page], t.changed[page] = zeros, true
	}
}

// data yields the stretches of f that must be read, and takes note of the holes between them.
func (t *Tracker) data(f *os.File) iter.Seq[stretch] {
	return func(yield func(stretch) bool) {
		for page := 0; page < len(t.sums); {
			first, last := len(t.sums), len(t.sums)
			if start, end := nofollow.NextData(f, int64(page)*pageSize, t.last.Size); start < t.last.Size {
				first, last = int(start/pageSize), pagesIn(min(end, t.last.Size))
			}
			for ; page < first; page++ {
				t.empty(page)
			}
			for ; page < last; page = min(page+stretchPages, last) {
				if !yield(stretch{page, min(stretchPages, last-page)}) {
					return
				}
			}
		}
	}
}

func (t *Tracker) stage(f io.ReaderAt, s stretch, data []byte) error {
	if err := readPadded(f, data, s.page); err != nil {
		return err
	}
	sums, changed := t.sums[s.page:][:s.count], t.changed[s.page:][:s.count]
	var fresh [stretchPages + 1]bool
	for i := range sums {
		if now := sumOf(data[i*pageSize:][:pageSize]); now != sums[i] {
			sums[i], changed[i], fresh[i] = now, true, now != zeros
		}
	}
	if !slices.Contains(fresh[:], true) {
		return nil
	}
	err := disk.CheckRoom(t.spool, int64(len(data)))
	for i := 0; i < s.count && err == nil; i++ {
		if n := slices.Index(fresh[i:], false); n > 0 {
			_, err = t.spool.WriteAt(data[i*pageSize:][:n*pageSize], int64(s.page+i)*pageSize)
			i += n
		}
	}
	for i := range sums {
		if err != nil && fresh[i] {
			sums[i] = unknown
		}
	}
	return err
}

// Unstage frees what was staged and not saved.
func (t *Tracker) Unstage() {
	for page, changed := range t.changed {
		if changed {
			t.sums[page], t.changed[page] = unknown, false
		}
	}
	_ = t.spool.Close()
	t.spool = nil
}

// each calls do for every job, on several processors, with a buffer of that many pages.
func each[T any](ctx context.Context, jobs iter.Seq[T], pages int, do func(job T, buffer []byte) error) error {
	group, failed := errgroup.WithContext(ctx)
	queue := make(chan T, 256)
	for range workers {
		group.Go(func() error {
			buffer := make([]byte, pages*pageSize)
			for job := range queue {
				if err := context.Cause(failed); err != nil {
					return err
				} else if err := do(job, buffer); err != nil {
					return err
				}
			}
			return nil
		})
	}
	for job := range jobs {
		select {
		case queue <- job:
			continue
		case <-failed.Done():
		}
		break
	}
	close(queue)
	return cmp.Or(group.Wait(), context.Cause(ctx))
}
