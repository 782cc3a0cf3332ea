package supervisor

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/host/dirs"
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
		out.Undo, err = f.restore(spec, c.Restore, &out.Files, take, func(c snapshotCopy) (err error) {
			out.Files, err = f.goBack(spec, &s, c)
			return err
		})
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
