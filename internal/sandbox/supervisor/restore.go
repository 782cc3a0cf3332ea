package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/jetable/jetable/internal/history/restore"
)

// Each restore first takes a snapshot of its own. The latest few are kept.
const (
	undoPrefix = "before-restore-"
	undosKept  = 3
)

// errStranded means that a restore failed, and so did the way back.
var errStranded = errors.New("nor could it be put back as it was")

// errBooted means that the way back ended in a boot, so that only its snapshot has the processes.
var errBooted = errors.New("has booted from its disk")

// restore takes a sandbox to a snapshot, and returns the tag of the one that undoes that. load sets files.
// All that can be checked or copied comes first. Then load makes the change, and if it fails, takes it back.
func (f *folder) restore(spec Spec, to destination, files *restore.Result, take capture, load func(snapshotCopy) error) (string, error) {
	tag := to.tag
	if _, err := f.readSnapshot(tag); err != nil {
		return "", err
	}
	all, _ := f.snapshots()
	earlier := numbered(all, undoPrefix)
	undo := undoPrefix + strconv.Itoa(slices.Max(append(earlier, 0))+1)
	begun := false
	err := spec.checkFolders()
	if err == nil {
		err = f.withCopy(spec, tag, func(c snapshotCopy) error {
			if err := f.snapshot(undo, take); err != nil {
				return err
			}
			begun, c.force = true, to.force
			return load(c)
		})
	}
	if err != nil && begun {
		if stuck := f.withCopy(spec, undo, load); errors.Is(stuck, errBooted) {
			return undo, fmt.Errorf("cannot restore %s: %w\n%s %w; its processes are kept in the snapshot %s", tag, err, spec.Name, stuck, undo)
		} else if stuck != nil {
			return undo, fmt.Errorf("cannot restore %s: %w\n%w, which is the snapshot %s: %w", tag, err, errStranded, undo, stuck)
		} else if left := slices.Concat(files.Failed, files.Kept); len(left) > 0 {
			return undo, fmt.Errorf("cannot restore %s: %w\nsome shared files were not put back, such as %q (%s); the snapshot %s has them", tag, err, left[0].Path, left[0].Reason, undo)
		}
		_ = f.removeSnapshot(undo) // or a later restore will
	}
	if err != nil {
		return "", fmt.Errorf("cannot restore %s, and %s is as it was: %w", tag, spec.Name, err)
	}
	for _, n := range earlier[:max(0, len(earlier)+1-undosKept)] {
		if old := undoPrefix + strconv.Itoa(n); old != tag && !to.returning {
			_ = f.removeSnapshot(old) // likewise
		}
	}
	return undo, nil
}

// restore is the task that replaces in with an instance of a snapshot's machine.
func (in *instance) restore(to destination, out *Outcome) (stop *Stop, err error) {
	defer context.AfterFunc(in.interrupted, func() { in.main.setClient(nil) })() // which may be stuck, and hold up the rest
	var thaw func() error
	var watched bool
	out.Undo, err = in.folder.restore(in.given, to, &out.Files, func(machine, holder string) (m moment, err error) {
		m, err = in.captureThen(in.killed, machine, holder, func(later func() error) error {
			thaw = later
			return nil
		})
		watched = m.Command != nil
		return m, err
	}, func(c snapshotCopy) error {
		thaw = nil
		err := in.replace(c, watched, out)
		if err == nil && c.tag != to.tag && !in.current.machine.Resumed {
			return errBooted
		}
		return err
	})
	if thaw != nil {
		err = errors.Join(err, thaw())
	}
	if !errors.Is(err, errStranded) {
		return nil, err
	}
	if in.interrupted.Err() != nil {
		err = fmt.Errorf("cannot restore %s: %w", to.tag, errStopping)
	} else {
		err = errors.Join(err, in.rescue())
	}
	return &Stop{Code: StatusFailed, Reason: err.Error(), Kill: true}, err
}

// rescue keeps a sandbox that cannot go on, with its snapshots, and says so.
func (s *supervisor) rescue() error {
	if !s.given.Keep {
		if err := errors.Join(s.update(func() { s.record.Keep = true }), s.folder.keep(s.given)); err != nil {
			return err
		}
	}
	return fmt.Errorf("%s has stopped, and is kept with its snapshots; `jetable start %[1]s` starts it", s.given.Name)
}

// replace ends the current instance, and starts one of the snapshot. watched says that there was a command.
func (s *supervisor) replace(to snapshotCopy, watched bool, out *Outcome) error {
	s.swapping.Lock()
	defer s.swapping.Unlock()
	s.current.killMachine()
	err := s.current.closeParts(nil)
	in := s.newInstance()
	s.current = in
	s.mu.Lock()
	if err == nil {
		out.Files, err = s.folder.goBack(s.given, &s.state, to)
	}
	c := s.state.Command
	s.mu.Unlock()
	if err == nil {
		err = context.Cause(s.interrupted) // a start would use up the saved memory
	}
	if err == nil {
		err = in.start(true)
	}
	if err != nil {
		return err
	}
	if c != nil && in.machine.Resumed {
		in.rejoin(*c)
	} else {
		if watched { // whoever watched it sees it end, and the machine stays
			_ = s.update(func() { s.record.Detached, s.state.Stay = true, true })
			s.main.close()
		}
		in.carryOn()
	}
	out.Notice = in.machine.Notice
	return s.update(func() { s.record.Machine = in.machine.Pid() })
}
