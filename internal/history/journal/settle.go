package journal

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/nofollow"
)

const (
	// mostSettled bounds the bytes that one mark reads. The smallest files come first.
	mostSettled = 2 << 30
	// roomToSpare is the free space that is not spent on large things that undo can do without.
	roomToSpare = 512 << 20
	// mostFiles bounds the files that are remembered from one mark to the next.
	mostFiles = 1 << 18
)

// Mark ends all steps, stores what they left, and returns a point that the folder can be taken back to.
func (j *Journal) Mark() (mark Mark, err error) {
	err = j.locked(j.settle)
	return Now(), err
}

func (j *Journal) settle() error {
	if j.count == j.settled && len(j.pending) == 0 {
		return nil
	}
	budget, room := int64(mostSettled), disk.Free(j.dir)-roomToSpare
	notes, adopted := j.adopt(&budget)
	for _, s := range j.toEnd() {
		j.repay(s)
		limit := max(min(budget, huge, room), 0)
		if s.file != nil && s.file.state == spooled && s.file.logged <= small { // it adds little to what is stored
			limit = min(budget, huge)
		} else if s.left.Size <= small {
			limit = budget
		}
		dirty := s.left.IsFile() && s.file.state != unread && s.file.known().IsZero()
		if e := j.end(s, limit); !e.Sum.IsZero() || e.Target != "" || len(e.Attrs) > 0 {
			if notes = append(notes, note{End: e}); dirty {
				budget, room = budget-s.left.Size, room-s.left.Size
			}
		}
	}
	maps.DeleteFunc(j.files, func(_ nofollow.ID, f *file) bool {
		return len(j.files) > mostFiles || f.state != unread && f.known().IsZero()
	})
	j.open, j.speller, j.settled = map[string]*step{}, j.folder.Speller(), j.count
	_ = j.spool.close()

	err := j.commit(slices.Concat(notes, j.pending, []note{{Settled: &j.count}})...)
	if IsFull(err) && len(j.pending) == 0 {
		return nil // What the steps left is then known by its size and time, as after a crash.
	} else if err != nil {
		return err
	}
	j.pending, j.leased = nil, 0
	for _, n := range adopted {
		_ = os.Remove(savedPath(j.dir, n))
	}
	j.trimReserve()
	return nil
}

// toEnd returns the open steps that an operation has come to, those of large files last.
func (j *Journal) toEnd() []*step {
	steps := slices.DeleteFunc(slices.Collect(maps.Values(j.open)), func(s *step) bool { return s.ahead })
	slices.SortFunc(steps, func(x, y *step) int {
		return cmp.Or(cmp.Compare(max(x.left.Size, small), max(y.left.Size, small)), cmp.Compare(x.number, y.number))
	})
	return steps
}

// adopt moves to the store what was saved by a link, and returns the steps whose links can then go.
func (j *Journal) adopt(budget *int64) (notes []note, steps []int) {
	for _, l := range j.linked {
		if l.info.Size > min(*budget/2, huge) {
			continue
		}
		from, err := OpenSaved(savedPath(j.dir, l.step))
		if err != nil {
			continue
		}
		var sum content.Sum
		if s := j.open[l.path]; s != nil && s.left.IsFile() { // It was replaced, perhaps by much the same.
			sum, err = j.store.Put(content.File{File: from}, l.info.Size)
			j.reserve.owed += max(0, l.info.DiskSize-s.left.DiskSize)
		} else {
			sum, err = j.store.Adopt(from, l.info.Size)
		}
		if *budget -= l.info.Size; errors.Join(err, from.Close()) == nil {
			notes, steps = append(notes, note{Found: &end{Step: l.step, Sum: sum}}), append(steps, l.step)
		}
	}
	j.linked = nil
	return notes, steps
}

// Wrote says that the last operation on a path left v's content there, so that it need not be read again.
func (j *Journal) Wrote(name string, v Version) {
	_ = j.locked(func() error {
		if s := j.open[name]; s != nil && s.left.IsFile() && s.left.Size == v.Size && v.Body != nil && v.Body.store == j.store {
			s.file.know(v.Body.sum)
		}
		return nil
	})
}

// Hold records a change to what the guest sees in place of the host's file. The next mark makes it last.
func (j *Journal) Hold(e *Entry) error {
	l := &heldLine{Time: Now(), Path: disk.RawString(e.Path), Ino: e.Held.Ino, Scratch: e.Held.Scratch, Origin: e.Origin}
	for to, v := range map[*state]*Version{&l.Before: &e.Before, &l.After: &e.After, &l.Base: &e.Held.Base} {
		var err error
		if *v, err = v.Keep(j.store); err != nil {
			return err
		}
		*to = stateOf(v.Info, nil, v.Sum())
	}
	return j.locked(func() error {
		j.pending = append(j.pending, note{Held: l})
		return nil
	})
}

// An Outcome says which entries of a path were taken back, and which made again.
type Outcome struct {
	Path string
	Plan
	Held bool
	// Forced says that someone else's edit may have been overwritten, or brought back.
	Forced bool
	// Failed says that the path may be half changed, as if the undo had been cut short there. It has no Plan.
	Failed bool
}

// Finish says that an undo or an apply has come to its end, once its writes would survive a power cut.
func (j *Journal) Finish(outcomes []Outcome) error {
	times := func(entries []*Entry) (marks []Mark) {
		for _, e := range entries {
			marks = append(marks, e.Time)
		}
		return marks
	}
	return j.locked(func() error {
		if j.count > j.first {
			if err := j.folder.Sync(); err != nil {
				return err
			}
		}
		for _, o := range outcomes {
			j.pending = append(j.pending, note{Outcome: &outcomeLine{disk.RawString(o.Path), times(o.Off), times(o.On), o.Held, o.Forced, o.Failed}})
		}
		j.pending = append(j.pending, note{Done: Now()})
		return j.settle()
	})
}
