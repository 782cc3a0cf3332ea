package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/wire"
)

// A Change is one thing to do with a sandbox's past. Exactly one name is set.
type Change struct {
	// Snapshot, Forget and Restore are tags.
	Snapshot string `json:"snapshot,omitempty"`
	Forget   string `json:"forget,omitempty"`
	Restore  string `json:"restore,omitempty"`
	// Fork names the new sandbox. It is running afterwards if this one is, unless Dormant is set.
	Fork    string `json:"fork,omitempty"`
	Dormant bool   `json:"dormant,omitempty"`
}

// An Outcome says what a Change did.
type Outcome struct {
	// Undo is the tag that takes a restore back, and Files says what it did to the shared folders.
	Undo  string         `json:"undo,omitempty"`
	Files restore.Result `json:"files,omitzero"`
	// Notice is for the user.
	Notice string `json:"notice,omitempty"`
}

// ChangeStopped carries out a Change for a sandbox that has no supervisor.
func ChangeStopped(d dirs.Dirs, name string, c Change) (out Outcome, err error) {
	f, err := reopen(d, name)
	if err != nil {
		return out, err
	}
	defer f.release()
	spec, err := ReadSpec(d, name)
	if err != nil {
		return out, err
	}
	s, err := f.settledState(spec)
	if err != nil {
		return out, err
	}
	take := func(machine, holder string) (moment, error) {
		m := moment{Command: s.Command, Marks: map[string]journal.Mark{}}
		for _, shared := range spec.Folders {
			if !shared.Plain && !shared.ReadOnly && !shared.Review {
				m.Marks[shared.Host] = journal.Mark(time.Now().UnixNano()) // a journal that is opened later saves each path anew
			}
		}
		return m, errors.Join(copyMachine(spec, f.file(machineDir), machine), copyHeld(d, s.Receipt, holder))
	}
	switch {
	case c.Fork != "":
		_, err = fork(spec, s, c.Fork, take)
	case c.Restore != "":
		if out.Undo, err = f.prepareRestore(c.Restore, take); err == nil {
			s.Restoring = c.Restore
			out.Files, err = f.goBack(spec, &s)
		}
	default:
		err = f.changeSnapshots(c, take)
	}
	return out, err
}

func (f *folder) changeSnapshots(c Change, take capture) error {
	if c.Forget != "" {
		return f.removeSnapshot(c.Forget)
	}
	return f.snapshot(c.Snapshot, take)
}

func copyHeld(d dirs.Dirs, receiptID, holder string) error {
	if receiptID == "" {
		return nil
	}
	return held.Copy(filepath.Join(d.Receipts(), receiptID), holder)
}

// change carries out a Change for a running sandbox.
func (k *keeper) change(c Change) (out Outcome, err error) {
	var child Spec
	err = k.do(func(s *supervisor) (stop *Stop, err error) {
		switch {
		case c.Fork != "":
			s.noteState()
			k.mu.Lock()
			from := k.state
			k.mu.Unlock()
			child, err = fork(k.given, from, c.Fork, s.capture)
		case c.Restore != "":
			return s.restore(c.Restore, &out)
		default:
			err = k.folder.changeSnapshots(c, s.capture)
		}
		return nil, err
	})
	if err == nil && c.Fork != "" && !c.Dormant { // from here, since only this process has the secrets
		lifeline, ready, err := Launch(k.ctx, child)
		if err != nil {
			return out, fmt.Errorf("%s was made, and did not start: %w", c.Fork, err)
		}
		return Outcome{Notice: ready.Notice}, lifeline.Close()
	}
	return out, err
}

// freeze stops the guest with nothing under way between it and the share.
func (s *supervisor) freeze() (w saver, thaw func() error, err error) {
	w, ok := s.machine.wall.(saver)
	if !ok {
		return nil, nil, errors.New("only a sandbox in a virtual machine can be saved while it runs")
	}
	resume := func() error {
		ctx, cancel := context.WithTimeout(s.life, setupPatience)
		defer cancel()
		return s.machine.Guest.Call(ctx, wire.Request{Resume: &wire.Resume{Time: time.Now()}})
	}
	ctx, cancel := context.WithTimeoutCause(s.life, setupPatience, errors.New("it does not answer"))
	defer cancel()
	var run func() error
	if err = s.machine.Guest.Call(ctx, wire.Request{Pause: &wire.Pause{}}); err == nil {
		run, err = w.Freeze(ctx)
	}
	if err != nil {
		go func() { _ = resume() }()
		return nil, nil, fmt.Errorf("cannot pause the guest: %w", err)
	}
	return w, func() error { return cmp.Or(run(), resume()) }, nil
}

func (s *supervisor) capture(machine, holder string) (moment, error) {
	w, thaw, err := s.freeze()
	if err != nil {
		return moment{}, err
	}
	m, err := s.copyFrozen(w, machine, holder)
	return m, errors.Join(err, thaw())
}

func (s *supervisor) copyFrozen(w saver, machine, holder string) (m moment, err error) {
	if s.share != nil {
		if m.Marks, err = s.share.Mark(); err != nil {
			return m, err
		}
	}
	err = errors.Join(w.CopyTo(machine), copyHeld(s.spec.Dirs, s.state.Receipt, holder))
	m.Command = s.savedCommand()
	return m, err
}

// hibernate saves a kept sandbox and kills its machine, or leaves it running.
func (s *supervisor) hibernate() error {
	if !s.spec.Keep {
		return fmt.Errorf("%s was started without --keep, so it cannot be saved; `jetable fork %[1]s NEW` makes a copy that is kept", s.spec.Name)
	}
	w, thaw, err := s.freeze()
	if err != nil {
		return err
	}
	c := s.savedCommand()
	s.noteState()
	if err = s.update(func() { s.state.Command = c }); err == nil {
		err = w.Hibernate()
	}
	if err != nil {
		if stuck := thaw(); stuck != nil {
			return fmt.Errorf("cannot save %s: %w\nnor can it go on running: %w", s.spec.Name, err, stuck)
		}
		return fmt.Errorf("cannot save %s, which goes on running: %w", s.spec.Name, err)
	}
	s.machine.Kill()
	<-s.machine.Done()
	return nil
}

// restore replaces s with a supervisor of the snapshot's machine. Until the
// snapshot that undoes it is whole, a failure leaves the sandbox running as it was.
func (s *supervisor) restore(tag string, out *Outcome) (*Stop, error) {
	var thaw func() error
	var err error
	out.Undo, err = s.folder.prepareRestore(tag, func(machine, holder string) (m moment, err error) {
		var w saver
		if w, thaw, err = s.freeze(); err != nil {
			return m, err
		}
		return s.copyFrozen(w, machine, holder)
	})
	if err != nil {
		if thaw != nil {
			err = errors.Join(err, thaw())
		}
		return nil, err
	}
	if err := s.replace(tag, out); err != nil {
		err = fmt.Errorf("cannot restore %s: %w", tag, err)
		return &Stop{Code: StatusFailed, Reason: err.Error()}, err
	}
	return nil, nil
}

func (k *keeper) replace(tag string, out *Outcome) (err error) {
	k.swapping.Lock()
	defer k.swapping.Unlock()
	old := k.current
	old.machine.Kill()
	<-old.machine.Done()
	err = old.closeParts(nil)
	k.current = k.newSupervisor()
	k.mu.Lock()
	had := k.state.Command != nil
	if k.state.Restoring = tag; err == nil {
		out.Files, err = k.folder.goBack(k.given, &k.state)
	}
	c := k.state.Command
	k.mu.Unlock()
	s := k.current
	if err == nil {
		err = s.start(true)
	}
	if err != nil {
		return err
	}
	if c != nil && s.machine.resumed {
		s.rejoin(*c)
	} else {
		if had { // whoever watched it sees it end, and the machine stays
			_ = k.update(func() { k.record.Detached, k.state.Stay = true, true })
			k.main.close()
		}
		s.carryOn()
	}
	out.Notice = s.machine.notice
	return k.update(func() { k.record.Machine = s.machine.Pid() })
}
