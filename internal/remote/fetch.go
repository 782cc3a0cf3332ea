package remote

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// Fetch brings the receipt up to date, with the changes to paths, or all if that is nil. None of the
// user's files is written, but for the name of a job's. Once all of an ended task is here, the server drops its copy.
func (t *Task) Fetch(ctx context.Context, s *Server, paths *receipt.Selection) error {
	return t.edit(ctx, func() error {
		if t.Done || t.Final {
			t.Done = t.Done || t.release(s) == nil
			return nil
		}
		status, err := t.look(s)
		if err != nil {
			return err
		}
		whole := true
		for _, f := range t.Folders {
			if !f.ReadOnly && !status.Missing && err == nil {
				var all bool
				all, err = t.fetchFolder(s, f, paths)
				whole = whole && all
			}
		}
		if err != nil {
			return fmt.Errorf("cannot fetch the changes of %s: %w", t.Receipt.Sandbox, s.Explain(err))
		}
		t.learnOutcome(s, status)
		if err := t.Receipt.SetRunning(status.Running); err != nil || !status.Ended || !whole {
			return err
		}
		if err := disk.SyncAll(t.Receipt.Dir); err != nil {
			return err
		}
		t.Final, t.Done = true, t.release(s) == nil // or the next fetch does
		return nil
	})
}

// Abandon has the server drop an ended task's copy, whatever has been fetched of it.
func (t *Task) Abandon(ctx context.Context, s *Server) error {
	return t.edit(ctx, func() error {
		if err := t.release(s); err != nil {
			return err
		}
		t.Done = true
		return t.Receipt.SetRunning(false)
	})
}

func (t *Task) release(s *Server) error { return s.Do(link.Request{Task: t.ID, Release: true}) }

// FetchEvents is Fetch without the changes.
func (t *Task) FetchEvents(ctx context.Context, s *Server) (running bool, err error) {
	err = t.edit(ctx, func() error {
		status, err := t.look(s)
		if running = status.Running; err != nil {
			return err
		}
		return t.Receipt.SetRunning(running)
	})
	return running, err
}

// look copies the task's new events.
func (t *Task) look(s *Server) (status link.Status, err error) {
	defer func() { err = s.Explain(err) }()
	copied, err := t.Receipt.Copied()
	if err != nil {
		return status, err
	}
	stream, err := s.link.Open(link.Request{Task: t.ID, Look: &link.Look{Skip: copied}})
	if err != nil {
		return status, err
	}
	defer stream.Close()
	if status, err = wire.Receive[link.Status](stream, link.MaxAnswer); err != nil {
		return status, err
	}
	for {
		batch, err := wire.Receive[[]receipt.Entry](stream, link.MaxBatch)
		if err != nil {
			return status, err
		} else if len(batch) == 0 {
			break
		}
		if err := t.Receipt.Copy(batch...); err != nil {
			return status, fmt.Errorf("cannot copy the receipt: %w", err)
		}
		copied += len(batch)
	}
	if status.Ended && copied == 0 && !t.Done {
		t.Receipt.Witness().Record(event.Event{Exit: &event.Exit{Code: sandbox.StatusFailed, Reason: "it never started, or the server has lost it"}})
	}
	return status, nil
}

// learnOutcome marks a job's file when it is first seen to have ended, and runs the user's notify command.
func (t *Task) learnOutcome(s *Server, status link.Status) {
	if t.Job == nil || t.Job.Outcome != job.Running {
		return
	}
	theirs := status.Job
	if theirs == nil && status.Ended {
		theirs = &job.Record{Outcome: job.Interrupted, Detail: "the server no longer says how it ended"}
		if copied, _ := t.Receipt.Copied(); copied == 0 {
			theirs = &job.Record{Outcome: job.NotStarted, Detail: "the server never began it"}
		}
	}
	if theirs != nil && theirs.Attempt != nil && t.Job.Attempt != nil {
		t.Job.Attempt.Follow(theirs.Attempt)
	}
	if theirs == nil || theirs.Outcome == job.Running {
		return
	}
	if err := t.Job.Learn(theirs.Outcome, theirs.Detail); err != nil {
		progress.Say("cannot show the outcome in the name of " + filepath.Base(t.Job.File) + ": " + err.Error())
	}
	chosen, err := settings.LoadUser(s.dirs)
	if err == nil {
		err = t.Job.Notify(chosen.Notify)
	}
	if err != nil {
		progress.Say(err.Error())
	}
}

// Log gives show what the task printed, and if follow is set goes on until it or ctx ends.
func (t *Task) Log(ctx context.Context, s *Server, follow bool, show func(wire.Kind, []byte) error) error {
	stream, err := s.link.Open(link.Request{Task: t.ID, Log: &link.Log{Follow: follow}})
	if err != nil {
		return s.Explain(err)
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	for {
		switch kind, data, err := wire.ReadFrame(stream, wire.MaxFrame); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return s.Explain(err)
		case kind == wire.Exit:
			return nil
		default:
			if err := show(kind, data); err != nil {
				return err
			}
		}
	}
}
