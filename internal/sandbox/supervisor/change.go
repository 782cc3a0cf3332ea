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
	take := f.captureStopped(spec, s)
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

// captureStopped is the capture of a sandbox whose machine is not running.
func (f *folder) captureStopped(spec Spec, s state) capture {
	return func(machine, holder string) (moment, error) {
		m := moment{Command: s.Command, Marks: map[string]journal.Mark{}}
		for _, shared := range spec.Folders {
			if !shared.Plain && !shared.ReadOnly && !shared.Review {
				m.Marks[shared.Host] = journal.Mark(time.Now().UnixNano()) // a journal that is opened later saves each path anew
			}
		}
		return m, errors.Join(copyMachine(spec, f.file(machineDir), machine), copyHeld(spec.Dirs, s.Receipt, holder))
	}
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
func (s *supervisor) change(c Change) (out Outcome, err error) {
	var child Spec
	err = s.do(func(in *instance) (stop *Stop, err error) {
		switch {
		case c.Fork != "":
			in.noteState()
			s.mu.Lock()
			from := s.state
			s.mu.Unlock()
			child, err = fork(s.given, from, c.Fork, in.capture)
		case c.Restore != "":
			return in.restore(c.Restore, &out)
		default:
			err = s.folder.changeSnapshots(c, in.capture)
		}
		return nil, err
	})
	if err == nil && c.Fork != "" && !c.Dormant { // from here, since only this process has the secrets
		lifeline, ready, err := Launch(s.ctx, child)
		if err != nil {
			return out, fmt.Errorf("%s was made, and did not start: %w", c.Fork, err)
		}
		return Outcome{Notice: ready.Notice}, lifeline.Close()
	}
	return out, err
}

// freeze stops the guest with nothing under way between it and the share.
func (in *instance) freeze() (w saver, thaw func() error, err error) {
	w, ok := in.machine.wall.(saver)
	if !ok {
		return nil, nil, errors.New("only a sandbox in a virtual machine can be saved while it runs")
	}
	resume := func() error {
		ctx, cancel := context.WithTimeout(in.life, setupPatience)
		defer cancel()
		return in.machine.Guest.Call(ctx, wire.Request{Resume: &wire.Resume{Time: time.Now()}})
	}
	ctx, cancel := context.WithTimeoutCause(in.life, setupPatience, errors.New("it does not answer"))
	defer cancel()
	var run func() error
	if err = in.machine.Guest.Call(ctx, wire.Request{Pause: &wire.Pause{}}); err == nil {
		run, err = w.Freeze(ctx)
	}
	if err != nil {
		go func() { _ = resume() }()
		return nil, nil, fmt.Errorf("cannot pause the guest: %w", err)
	}
	return w, func() error { return cmp.Or(run(), resume()) }, nil
}

func (in *instance) capture(machine, holder string) (moment, error) {
	w, thaw, err := in.freeze()
	if err != nil {
		return moment{}, err
	}
	m, err := in.copyFrozen(w, machine, holder)
	return m, errors.Join(err, thaw())
}

func (in *instance) copyFrozen(w saver, machine, holder string) (m moment, err error) {
	if in.share != nil {
		if m.Marks, err = in.share.Mark(); err != nil {
			return m, err
		}
	}
	err = errors.Join(w.CopyTo(machine), copyHeld(in.spec.Dirs, in.state.Receipt, holder))
	m.Command = in.savedCommand()
	return m, err
}

// hibernate saves a kept sandbox and kills its machine, or leaves it running.
func (in *instance) hibernate() error {
	if !in.spec.Keep {
		return fmt.Errorf("%s was started without --keep, so it cannot be saved; `jetable fork %[1]s NEW` makes a copy that is kept", in.spec.Name)
	}
	w, thaw, err := in.freeze()
	if err != nil {
		return err
	}
	c := in.savedCommand()
	in.noteState()
	if err = in.update(func() { in.state.Command = c }); err == nil {
		err = w.Hibernate()
	}
	if err != nil {
		if stuck := thaw(); stuck != nil {
			return fmt.Errorf("cannot save %s: %w\nnor can it go on running: %w", in.spec.Name, err, stuck)
		}
		return fmt.Errorf("cannot save %s, which goes on running: %w", in.spec.Name, err)
	}
	in.machine.Kill()
	<-in.machine.Done()
	return nil
}

// restore replaces in with an instance of the snapshot's machine. Until the
// snapshot that undoes it is whole, a failure leaves the sandbox running as it was.
func (in *instance) restore(tag string, out *Outcome) (*Stop, error) {
	var thaw func() error
	var err error
	out.Undo, err = in.folder.prepareRestore(tag, func(machine, holder string) (m moment, err error) {
		var w saver
		if w, thaw, err = in.freeze(); err != nil {
			return m, err
		}
		return in.copyFrozen(w, machine, holder)
	})
	if err != nil {
		if thaw != nil {
			err = errors.Join(err, thaw())
		}
		return nil, err
	}
	if err := in.replace(tag, out); err != nil {
		err = fmt.Errorf("cannot restore %s: %w", tag, err)
		return &Stop{Code: StatusFailed, Reason: err.Error()}, err
	}
	return nil, nil
}

func (s *supervisor) replace(tag string, out *Outcome) (err error) {
	s.swapping.Lock()
	defer s.swapping.Unlock()
	old := s.current
	old.machine.Kill()
	<-old.machine.Done()
	err = old.closeParts(nil)
	s.current = s.newInstance()
	s.mu.Lock()
	had := s.state.Command != nil
	if s.state.Restoring = tag; err == nil {
		out.Files, err = s.folder.goBack(s.given, &s.state)
	}
	c := s.state.Command
	s.mu.Unlock()
	in := s.current
	if err == nil {
		err = in.start(true)
	}
	if err != nil {
		return err
	}
	if c != nil && in.machine.resumed {
		in.rejoin(*c)
	} else {
		if had { // whoever watched it sees it end, and the machine stays
			_ = s.update(func() { s.record.Detached, s.state.Stay = true, true })
			s.main.close()
		}
		in.carryOn()
	}
	out.Notice = in.machine.notice
	return s.update(func() { s.record.Machine = in.machine.Pid() })
}
