package sandbox

import (
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
)

// Named returns a handle that is only for making requests, without reading the sandbox's record.
func Named(d dirs.Dirs, name string) *Sandbox {
	return &Sandbox{Record: supervisor.Record{Name: name}, dirs: d}
}

// Disown closes the lifeline of a sandbox that this process started. It ends, unless it is detached or lent.
func (s *Sandbox) Disown() {
	if s.lifeline != nil {
		_ = s.lifeline.Close()
		s.lifeline = nil
	}
}
