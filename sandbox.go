package jetable

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/remote"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings"
)

// A Sandbox is a handle on one sandbox. Its methods may be called at once,
// except Resume and Close. Keep it for as long as a sandbox that it started is to run.
type Sandbox struct {
	inner sandbox.Sandbox
	dirs  dirs.Dirs
	// host is this handle's alone, and server is its name, unless it is this computer.
	host   sandbox.Host
	server string
	// waiting is read-locked by each Wait, which needs the host until it has returned.
	waiting sync.RWMutex
}

func newSandbox(d dirs.Dirs, server string) *Sandbox {
	return &Sandbox{dirs: d, server: server, host: remote.Choose(sandbox.User{Dirs: d}, server)}
}

// ErrUnsupported is the cause when a sandbox's host cannot do something, as a server cannot Fork.
var ErrUnsupported = sandbox.ErrUnsupported

// Name is what Open and the jetable command know it by.
func (s *Sandbox) Name() string { return s.inner.Record().Name }

// On is the name of its server, or "local".
func (s *Sandbox) On() string { return cmp.Or(s.server, settings.Local) }

// Receipt is the ID for OpenReceipt, and for `jetable receipt`, `diff` and `undo`. A sandbox with no project has none.
func (s *Sandbox) Receipt() string { return s.inner.Record().Receipt }

// Running reports whether the sandbox can run commands now.
func (s *Sandbox) Running(ctx context.Context) (bool, error) {
	info, err := s.inner.Inspect(ctx)
	return info.State == sandbox.Running, err
}

// Dial connects to a TCP port on which something in the sandbox listens.
func (s *Sandbox) Dial(ctx context.Context, port uint16) (net.Conn, error) {
	return sandbox.Dial(ctx, s.inner, port)
}

// Allow lets the sandbox reach more hosts. The rules are those of --allow.
func (s *Sandbox) Allow(ctx context.Context, rules ...string) error {
	allower, err := sandbox.As[sandbox.Allower](s.inner, "allow more to")
	if err != nil || len(rules) == 0 {
		return err
	}
	return allower.Allow(ctx, rules)
}

// Stop ends the sandbox, if it runs. One with --keep shuts down and keeps its disk, and any other is gone.
func (s *Sandbox) Stop() error { return s.halt(sandbox.Stop{}) }

// Kill is Stop with no time to shut down, as in a power cut.
func (s *Sandbox) Kill() error { return s.halt(sandbox.Stop{Kill: true}) }

// Save stops a sandbox with --keep, and keeps its processes too. If that fails, it goes on running.
func (s *Sandbox) Save() error { return s.halt(sandbox.Stop{Save: true}) }

func (s *Sandbox) halt(how sandbox.Stop) error {
	running, err := s.Running(context.Background())
	if running {
		_, err = sandbox.Halt(context.Background(), s.inner, how)
	}
	if err != nil {
		return err
	}
	return s.disconnect()
}

// disconnect is for a sandbox that has ended. Its host connects again if it has to.
func (s *Sandbox) disconnect() error {
	s.waiting.Lock()
	defer s.waiting.Unlock()
	return s.host.Close()
}

// Wait returns when the sandbox has ended, with the status that `jetable wait` gives.
func (s *Sandbox) Wait(ctx context.Context) (status int, err error) {
	s.waiting.RLock()
	defer s.waiting.RUnlock()
	ending, err := s.inner.Wait(ctx)
	return ending.Code, err
}

// Resume starts a sandbox that was stopped or saved. It then outlives this process.
func (s *Sandbox) Resume(ctx context.Context) error {
	resumer, err := sandbox.As[sandbox.Resumer](s.inner, "resume")
	if err != nil {
		return err
	}
	return resumer.Resume(ctx)
}

// Remove kills the sandbox if it runs, and deletes its disk. Its receipt stays.
func (s *Sandbox) Remove(ctx context.Context) error {
	if err := s.inner.Remove(ctx, true); err != nil {
		return err
	}
	return s.disconnect()
}

// Close lets go of the handle, and of its connection to a server. A sandbox that it started then ends, unless it is detached.
func (s *Sandbox) Close() error { return errors.Join(s.inner.Close(), s.host.Close()) }
