package sandbox

import (
	"errors"
	"fmt"

	"github.com/jetable/jetable/internal/sandbox/supervisor"
)

var (
	// ErrNotRunning means that a sandbox has no supervisor.
	ErrNotRunning = errors.New("is not running")
	// ErrLost means that the connection to a host ended in the middle of something. What ran there may go on.
	ErrLost = errors.New("was lost")
)

// Unknown is the error for a name that no sandbox has.
func Unknown(name string) error { return supervisor.Unknown(name) }

// NotRunning is the ErrNotRunning of a sandbox.
func NotRunning(r Record) error {
	if r.Keep {
		return fmt.Errorf("the sandbox %s %w; `jetable start %[1]s` starts it", r.Name, ErrNotRunning)
	}
	return fmt.Errorf("the sandbox %s %w", r.Name, ErrNotRunning)
}

// StillRunning is the error of Remove without force.
func StillRunning(name string) error {
	return fmt.Errorf("%s is running; `jetable stop %[1]s` stops it, or pass --force", name)
}

// Damaged is the error of Open and List for a sandbox whose record cannot be read. All that can be done with it is Remove.
type Damaged struct {
	Cause  error
	Remove func() error
}

func (d *Damaged) Error() string { return d.Cause.Error() }
func (d *Damaged) Unwrap() error { return d.Cause }
