package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/gateway/secret"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// StatusStopped is the status of a command that was cut short by Halt.
const StatusStopped = 128 + int(syscall.SIGTERM)

// Detach lets the sandbox outlive this process.
func (s *Sandbox) Detach(ctx context.Context, d supervisor.Detach) error {
	if d.Exec != nil {
		d.Exec.Dir = cmp.Or(d.Exec.Dir, s.Workdir)
	}
	if err := s.Call(ctx, supervisor.Request{Detach: &d}); err != nil {
		return err
	}
	s.Detached, s.Stay = true, d.Stay
	return nil
}

// Running reports whether the sandbox answers requests.
func (s *Sandbox) Running() bool {
	conn, err := supervisor.Dial(s.dirs, s.Name)
	return err == nil && conn.Close() == nil
}

// Restart starts a kept sandbox again, detached. It finds the secrets' values anew, in getenv or where they are stored.
func (s *Sandbox) Restart(ctx context.Context, getenv func(string) string) error {
	spec, err := supervisor.ReadSpec(s.dirs, s.Name)
	if err != nil {
		return err
	}
	for i, wanted := range spec.Secrets {
		if spec.Secrets[i].Value, err = secret.Open(s.dirs.Config).Lookup(cmp.Or(wanted.From, wanted.Name), getenv); err != nil {
			return fmt.Errorf("cannot start %s: %w", s.Name, err)
		}
	}
	if spec.SSH != nil {
		spec.SSH.Socket = cmp.Or(getenv("SSH_AUTH_SOCK"), spec.SSH.Socket)
	}
	started, err := Start(ctx, spec)
	if err != nil {
		return err
	}
	_ = started.lifeline.Close()
	s.Record, s.Notice, s.lifeline = started.Record, started.Notice, nil
	return nil
}

// Wake starts a sandbox that was saved, and reports whether it did.
func (s *Sandbox) Wake(ctx context.Context, getenv func(string) string) (bool, error) {
	if !s.Keep || s.awaitSettled(ctx) != Saved {
		return false, nil
	}
	err := s.Restart(ctx, getenv)
	if err != nil && s.awaitSettled(ctx) == Running { // another process was quicker
		return false, nil
	}
	return err == nil, err
}

// awaitSettled waits for a sandbox that is starting or stopping.
func (s *Sandbox) awaitSettled(ctx context.Context) State {
	for {
		if state := s.State(); state != Busy || ctx.Err() != nil {
			return state
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// Halt is Stop at the user's wish. how may ask to save it, or to kill it.
func (s *Sandbox) Halt(how supervisor.Stop) (supervisor.Ending, error) {
	how.Code, how.Reason = StatusStopped, "the sandbox was stopped"
	if how.Save {
		how.Reason = "the sandbox was saved"
	}
	if s.Detached && s.Command == "" { // nothing is cut short
		how.Code = s.Status
	}
	return s.Stop(how)
}

// ended says how a sandbox that no longer answers has ended, or else returns err.
func (s *Sandbox) ended(err error) (supervisor.Ending, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	s.awaitSettled(ctx)
	if now, _ := supervisor.ReadRecord(s.dirs, s.Name); now.Ending != nil && now.Receipt == s.Receipt {
		return *now.Ending, nil
	}
	if r, findErr := receipt.Find(s.dirs.Receipts(), s.Receipt); findErr == nil {
		if ending, ok := EndingOf(r); ok {
			return ending, nil
		}
	}
	if errors.Is(err, io.EOF) {
		err = supervisor.Lost(s.dirs, s.Name)
	}
	return supervisor.Ending{}, err
}

// EndingOf says how a receipt's sandbox last ended, unless it runs or was killed.
func EndingOf(r *receipt.Receipt) (ending supervisor.Ending, ok bool) {
	_ = r.Entries(func(e receipt.Entry) {
		if e.Exit != nil {
			ending, ok = supervisor.Ending{Code: e.Exit.Code, Reason: e.Exit.Reason}, true
		} else if e.Start {
			ok = false
		}
	})
	return ending, ok
}

// Remove deletes a sandbox with its disk and snapshots, and kills it first if force is set. Its receipt stays.
func (s *Sandbox) Remove(ctx context.Context, force bool) error {
	if s.awaitSettled(ctx) == Running {
		if !force {
			return fmt.Errorf("%s is running; `jetable stop %[1]s` stops it, or pass --force", s.Name)
		}
		if _, err := s.Halt(supervisor.Stop{Kill: true}); err != nil && s.Running() {
			return err
		}
	}
	if !s.Keep {
		supervisor.Sweep(s.dirs)
		return nil
	}
	return supervisor.Remove(s.dirs, s.Name)
}

// Change takes, removes or restores a snapshot, or forks, whether the sandbox runs or not.
func (s *Sandbox) Change(ctx context.Context, c supervisor.Change) (out supervisor.Outcome, err error) {
	fields := []*string{&c.Snapshot, &c.Forget, &c.Restore, &c.Fork}
	word := fields[max(0, slices.IndexFunc(fields, func(f *string) bool { return *f != "" }))]
	given := *word
	if *word, err = settings.ParseName(given); err != nil {
		return out, fmt.Errorf("%.80q cannot be used: %w", given, err)
	}
	if s.awaitSettled(ctx) != Running && s.Keep {
		if out, err = supervisor.ChangeStopped(s.dirs, s.Name, c); err != nil || c.Fork == "" || c.Dormant {
			return out, err
		}
		child, err := Open(s.dirs, c.Fork)
		if err == nil {
			err = child.Restart(ctx, os.Getenv)
		}
		if err != nil {
			return out, fmt.Errorf("%s was made, and did not start: %w", c.Fork, err)
		}
		return supervisor.Outcome{Notice: child.Notice}, nil
	}
	conn, err := s.Open(ctx, supervisor.Request{Change: &c})
	if _, refused := errors.AsType[*wire.Refusal](err); err != nil && !refused && !errors.Is(err, ErrNotRunning) && ctx.Err() == nil {
		err = supervisor.Lost(s.dirs, s.Name)
	}
	if err != nil {
		return out, err
	}
	defer conn.Close()
	return wire.Receive[supervisor.Outcome](conn, wire.MaxRequest)
}

// Snapshots returns the sandbox's snapshots, oldest first.
func (s *Sandbox) Snapshots() ([]supervisor.Snapshot, error) {
	return supervisor.Snapshots(s.dirs, s.Name)
}

// HasCommand reports whether the sandbox is running its command, and is not about to stop.
func (s *Sandbox) HasCommand(ctx context.Context) bool {
	probe := wire.Request{Signal: &wire.Signal{ID: supervisor.MainID, Name: "SIGWINCH"}} // which asks for no more than a redraw
	return s.Call(ctx, supervisor.Request{Guest: &probe}) == nil
}
