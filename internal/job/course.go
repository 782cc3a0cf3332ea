package job

import (
	"context"
	"fmt"
	"syscall"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
)

// A Course is a race as anyone can follow it, whichever process or computer runs it.
type Course interface {
	// Attempts returns each one's record, whose Receipt is this computer's and is up to date. over says that all have ended.
	Attempts(ctx context.Context) (all []Record, over bool, err error)
	// Interrupt stops it as Ctrl-C does.
	Interrupt(ctx context.Context) error
}

type course struct {
	dirs dirs.Dirs
	name string
	size int
}

// FindRace returns the race of that name on this computer.
func FindRace(d dirs.Dirs, name string) (Course, bool) {
	first, err := Load(d, AttemptName(name, 1))
	if err != nil || first.Attempt == nil {
		return nil, false
	}
	return course{d, name, first.Attempt.Of}, true
}

func (c course) Attempts(context.Context) (all []Record, over bool, _ error) {
	over = true
	for n := 1; n <= c.size; n++ {
		r := Record{Name: AttemptName(c.name, n)}
		running := disk.Locked(r.path(c.dirs, lockFile))
		r, err := Load(c.dirs, r.Name)
		if err == nil && !running && r.Outcome == Running {
			Recover(c.dirs)
			r, err = Load(c.dirs, r.Name)
		}
		if err != nil || r.Attempt == nil || r.Attempt.Race != c.name {
			continue // another job has since taken the name
		}
		all, over = append(all, r), over && !running
	}
	return all, over, nil
}

func (c course) Interrupt(ctx context.Context) error {
	all, _, _ := c.Attempts(ctx)
	for _, r := range all {
		if r.Outcome == Running && r.Attempt.Process > 0 && disk.Locked(r.path(c.dirs, lockFile)) {
			if err := syscall.Kill(r.Attempt.Process, syscall.SIGINT); err != nil {
				return fmt.Errorf("cannot stop the race %s: %w", c.name, err)
			}
			break
		}
	}
	return nil
}

// PagePath is where a race's page is kept: with the record of an attempt, and for as long.
func PagePath(d dirs.Dirs, attempt Record) string { return attempt.path(d, "race.html") }
