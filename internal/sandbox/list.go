package sandbox

import (
	"errors"
	"io/fs"
	"os"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
)

// A State is what a sandbox is doing.
type State string

// The states.
const (
	Running State = "running"
	// Busy is on the way between two others.
	Busy State = "busy"
	// Stopped has its disk, and Saved its memory too.
	Stopped State = "stopped"
	Saved   State = "saved"
)

// State looks at the sandbox now.
func (s *Sandbox) State() State {
	switch {
	case s.Running():
		return Running
	case supervisor.InUse(s.dirs, s.Name):
		return Busy
	case supervisor.IsSaved(s.dirs, s.Name):
		return Saved
	}
	return Stopped
}

// List returns the sandboxes by name, after removing what killed ones have
// left. It goes on past those that cannot be read, and returns their errors too.
func List(d dirs.Dirs) (all []*Sandbox, err error) {
	supervisor.Sweep(d)
	entries, _ := os.ReadDir(d.Sandboxes())
	for _, entry := range entries {
		record, readErr := supervisor.ReadRecord(d, entry.Name())
		if readErr == nil {
			all = append(all, &Sandbox{Record: record, dirs: d})
		} else if !errors.Is(readErr, fs.ErrNotExist) { // as while one starts
			err = errors.Join(err, readErr)
		}
	}
	return all, err
}

// RemoveUnreadable removes a stopped sandbox that Open cannot read, and reports whether it did.
func RemoveUnreadable(d dirs.Dirs, name string) bool {
	name, err := settings.ParseName(name)
	if err != nil {
		return false
	}
	_, err = Open(d, name)
	return err != nil && supervisor.Remove(d, name) == nil
}
