package share

import "github.com/jetable/jetable/internal/history/journal"

// Mark returns a point that each journalled folder can be taken back to, by its path on the host.
func (s *Server) Mark() (map[string]journal.Mark, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	marks := map[string]journal.Mark{}
	for _, f := range s.folders {
		if j, ok := f.journal.(*journal.Journal); ok {
			mark, err := j.Mark()
			if err != nil {
				return nil, err
			}
			marks[f.Host] = mark
		}
	}
	return marks, nil
}
