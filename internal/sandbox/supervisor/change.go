package supervisor

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/share"
)

// A Change is one thing to do with a sandbox's past. Exactly one name, or Rewind, is set.
type Change struct {
	// Snapshot, Forget and Restore are tags.
	Snapshot string `json:"snapshot,omitempty"`
	Forget   string `json:"forget,omitempty"`
	Restore  string `json:"restore,omitempty"`
	// Rewind is a restore, if there is a snapshot for it.
	Rewind *Rewind `json:"rewind,omitempty"`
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

// Changed reports whether a rewind has left anything to take back.
func (o Outcome) Changed() bool { return o.Undo != "" || len(o.Files.Done) > 0 || o.Files.Conversation }

// withStopped has the folder of a kept sandbox that has no supervisor, while do runs.
func withStopped(d dirs.Dirs, name string, do func(*folder, Spec, state) error) error {
	f, err := reopen(d, name)
	if err != nil {
		return err
	}
	defer f.release()
	spec, err := ReadSpec(d, name)
	if err != nil {
		return err
	}
	s, err := f.settledState(spec)
	if err != nil {
		return err
	}
	return do(f, spec, s)
}

// ChangeStopped carries out a Change for such a sandbox.
func ChangeStopped(d dirs.Dirs, name string, c Change) (out Outcome, err error) {
	err = withStopped(d, name, func(f *folder, spec Spec, s state) (err error) {
		out, err = f.changeStopped(spec, s, c)
		return err
	})
	return out, err
}

func (f *folder) changeStopped(spec Spec, s state, c Change) (out Outcome, err error) {
	take := f.captureStopped(spec, s, nil)
	switch {
	case c.Fork != "":
		_, err = fork(spec, s, c.Fork, take)
	case c.Restore != "", c.Rewind != nil:
		err = f.travel(spec, s.Receipt, c, &out, func(to destination) (err error) {
			out.Undo, err = f.restore(spec, to, &out.Files, take, func(c snapshotCopy) (err error) {
				out.Files, err = f.goBack(spec, &s, c)
				return err
			})
			return err
		})
	default:
		err = f.changeSnapshots(c, take)
	}
	return out, err
}

// captureStopped is the capture of a sandbox whose machine is not running. open is its share, or nil.
func (f *folder) captureStopped(spec Spec, s state, open *share.Server) capture {
	return func(machine, holder string) (moment, error) {
		mark, err := markStopped(spec, s.Receipt, open)
		if err == nil {
			err = errors.Join(copyMachine(spec, f.file(machineDir), machine), copyHeld(spec.Dirs, s.Receipt, holder))
		}
		return moment{Command: s.Command, Mark: mark}, err
	}
}

// markStopped records what is held, if the sandbox did not when it ended.
func markStopped(spec Spec, receiptID string, open *share.Server) (journal.Mark, error) {
	if open != nil {
		return open.MarkAll()
	}
	r, err := receipt.Open(filepath.Join(spec.Dirs.Receipts(), receiptID))
	if errors.Is(err, receipt.ErrNotFound) {
		return journal.Now(), nil
	} else if err != nil {
		return 0, err
	}
	folders := slices.DeleteFunc(slices.Clone(spec.Folders), func(f share.Folder) bool { return f.Plain || Spec{Folders: []share.Folder{f}}.checkFolders() != nil })
	s, err := share.New(share.Config{Folders: folders, Receipt: r, Keep: true})
	if err != nil {
		return 0, err
	}
	mark, err := s.MarkAll()
	return mark, errors.Join(err, s.Close())
}

func (f *folder) changeSnapshots(c Change, take capture) error {
	if c.Forget != "" {
		return f.removeSnapshot(c.Forget)
	}
	return f.snapshot(c.Snapshot, take)
}

func copyHeld(d dirs.Dirs, receiptID, holder string) error {
	if receiptID == "" || holder == "" {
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
		case c.Restore != "", c.Rewind != nil:
			err = s.folder.travel(s.given, in.state.Receipt, c, &out, func(to destination) (err error) {
				stop, err = in.restore(to, &out)
				return err
			})
		default:
			err = s.folder.changeSnapshots(c, in.capture)
		}
		return stop, err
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
