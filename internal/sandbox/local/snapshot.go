package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// Snapshot implements sandbox.Snapshotter.
func (s *Sandbox) Snapshot(ctx context.Context, tag string) error {
	_, err := s.Change(ctx, sandbox.Change{Snapshot: tag})
	return err
}

// RemoveSnapshot implements sandbox.Snapshotter.
func (s *Sandbox) RemoveSnapshot(ctx context.Context, tag string) error {
	_, err := s.Change(ctx, sandbox.Change{Forget: tag})
	return err
}

// Restore implements sandbox.Snapshotter.
func (s *Sandbox) Restore(ctx context.Context, tag string) (sandbox.Outcome, error) {
	return s.Change(ctx, sandbox.Change{Restore: tag})
}

// Fork implements sandbox.Forker.
func (s *Sandbox) Fork(ctx context.Context, name string) (sandbox.Sandbox, error) {
	if _, err := s.Change(ctx, sandbox.Change{Fork: name}); err != nil {
		return nil, err
	}
	return s.host.Open(ctx, name)
}

// Change carries out any of those, whether the sandbox runs or not.
func (s *Sandbox) Change(ctx context.Context, c sandbox.Change) (out sandbox.Outcome, err error) {
	fields := []*string{&c.Snapshot, &c.Forget, &c.Restore, &c.Fork}
	word := fields[max(0, slices.IndexFunc(fields, func(f *string) bool { return *f != "" }))]
	given := *word
	if *word, err = settings.ParseName(given); err != nil {
		return out, fmt.Errorf("%.80q cannot be used: %w", given, err)
	}
	out, err = s.change(ctx, c)
	s.host.Say(out.Notice)
	return out, err
}

func (s *Sandbox) change(ctx context.Context, c sandbox.Change) (out sandbox.Outcome, err error) {
	if s.awaitSettled(ctx) != sandbox.Running && s.record.Keep {
		return s.changeStopped(ctx, c)
	}
	conn, err := s.control().Open(ctx, supervisor.Request{Change: &c})
	if _, refused := errors.AsType[*wire.Refusal](err); err != nil && !refused && !errors.Is(err, sandbox.ErrNotRunning) && ctx.Err() == nil {
		err = supervisor.Lost(s.host.Dirs, s.record.Name)
	}
	if err != nil {
		return out, err
	}
	defer conn.Close()
	return wire.Receive[sandbox.Outcome](conn, wire.MaxRequest)
}

func (s *Sandbox) changeStopped(ctx context.Context, c sandbox.Change) (out sandbox.Outcome, err error) {
	if out, err = supervisor.ChangeStopped(s.host.Dirs, s.record.Name, c); err != nil || c.Fork == "" || c.Dormant {
		return out, err
	}
	if err := s.host.Named(c.Fork).ResumeWith(ctx, os.Getenv); err != nil {
		return out, fmt.Errorf("%s was made, and did not start: %w", c.Fork, err)
	}
	return sandbox.Outcome{}, nil
}
