package share

import (
	"errors"
	"io/fs"

	"github.com/jetable/jetable/internal/history/journal"
)

// Mark stores what the guest has made of the folders, and returns a point that they can be taken back to.
func (s *Server) Mark() (journal.Mark, error) { return s.mark(false) }

// MarkAll is Mark for a snapshot, which also needs the files that are the sandbox's alone.
func (s *Server) MarkAll() (journal.Mark, error) { return s.mark(true) }

func (s *Server) mark(scratch bool) (_ journal.Mark, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.folders == nil && len(s.cfg.Folders) > 0 {
		err = fs.ErrClosed
	}
	for _, f := range s.folders {
		_ = f.tidy() // On a full disk they stay held.
		s.watcher.sweep(f)
		err = errors.Join(err, f.settle(scratch))
	}
	return journal.Now(), err
}

func (f *folder) settle(scratch bool) error {
	if f.record == nil {
		return nil
	}
	err := f.store.Record(f.record, func() (*journal.Record, error) { return f.server.cfg.Receipt.Record(f.server.content, f.Host) }, scratch)
	_, markErr := f.record.Mark()
	return errors.Join(err, markErr)
}
