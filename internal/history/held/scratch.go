package held

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/jetable/jetable/internal/host/disk"
)

// An installation makes tens of thousands of scratch entries, and each of the project's starts reads
// the log. So a line that is about nothing else starts with a blank, and only the sandbox's side decodes it.
const scratchMark = ' '

func (s *Store) onlyScratch(records []record) bool {
	return !slices.ContainsFunc(records, func(r record) bool {
		old, had := s.entries[string(r.Path)]
		return s.mixed[string(r.Path)] || had && !old.Scratch || r.Entry != nil && !r.Entry.Scratch || r.Loan != nil || r.Aside != nil
	})
}

// noteLine follows each line that is read or written.
func (s *Store) noteLine(marked bool, records []record) {
	s.marked = s.marked || marked
	for _, r := range records {
		if !marked && r.Entry != nil && r.Entry.Scratch {
			s.mixed[string(r.Path)] = true
		}
	}
}

// Scratch yields the paths whose entries belong to the sandbox alone.
func (s *Store) Scratch() iter.Seq2[string, Entry] {
	return func(yield func(string, Entry) bool) {
		for path, e := range s.entries {
			if e.Scratch && !yield(path, e) {
				return
			}
		}
	}
}

// DropScratch deletes everything that belongs to the sandbox alone.
func (s *Store) DropScratch() error {
	var mixed, rest []string
	for path := range s.Scratch() {
		if s.mixed[path] {
			mixed = append(mixed, path)
		} else {
			rest = append(rest, path)
		}
	}
	if err := errors.Join(s.drop(mixed), s.drop(rest)); err != nil || !s.marked {
		return err
	}
	_ = s.shorten() // A full disk leaves it long.
	return nil
}

// shorten takes the marked lines out of the log.
func (s *Store) shorten() error {
	old := s.log
	err := locked(old, func() error {
		if err := s.catchUp(); err != nil {
			return err
		}
		var rest []byte
		lines := bufio.NewReader(io.NewSectionReader(old, 0, s.offset))
		for {
			line, err := lines.ReadBytes('\n')
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return err
			} else if line[0] != scratchMark {
				rest = append(rest, line...)
			}
		}
		next := old.Name() + ".new"
		if err := errors.Join(disk.WriteFile(next, rest, 0o600), disk.Sync(next)); err != nil {
			return err
		}
		if err := os.Rename(next, old.Name()); err != nil {
			return err
		}
		log, err := os.OpenFile(old.Name(), os.O_RDWR|os.O_APPEND, 0)
		if err == nil {
			s.log, s.offset, s.marked = log, int64(len(rest)), false
		}
		return err
	})
	if s.log != old {
		_ = old.Close()
	}
	return err
}
