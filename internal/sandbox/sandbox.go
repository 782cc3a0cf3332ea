// Package sandbox starts sandboxes and talks to them, through their supervisors.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"time"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// A Sandbox is a handle on a sandbox.
type Sandbox struct {
	supervisor.Record
	// Notice is what its start had to tell the user.
	Notice string
	dirs   dirs.Dirs
	// lifeline is nil unless this process started the sandbox, which then ends with it, unless it is detached.
	lifeline *net.UnixConn
	// dial is nil unless the supervisor is on another computer.
	dial func() (*net.UnixConn, error)
}

// Elsewhere returns a handle on a sandbox whose supervisor dial reaches. It can
// make requests and run commands, and knows nothing of the sandbox's folder.
func Elsewhere(record supervisor.Record, dial func() (*net.UnixConn, error)) *Sandbox {
	return &Sandbox{Record: record, dial: dial}
}

func (s *Sandbox) connect() (*net.UnixConn, error) {
	if s.dial != nil {
		return s.dial()
	}
	conn, err := supervisor.Dial(s.dirs, s.Name)
	if err != nil {
		return nil, s.notRunning()
	}
	return conn, nil
}

// Start starts a sandbox, and returns when it can run commands.
func Start(ctx context.Context, spec supervisor.Spec) (*Sandbox, error) {
	lifeline, ready, err := supervisor.Launch(ctx, spec)
	if err != nil {
		return nil, err
	}
	return &Sandbox{Record: ready.Record, Notice: ready.Notice, dirs: spec.Dirs, lifeline: lifeline}, nil
}

// Open returns the sandbox of that name, which may have stopped.
func Open(d dirs.Dirs, name string) (*Sandbox, error) {
	parsed, err := settings.ParseName(name)
	if err != nil {
		return nil, supervisor.Unknown(name)
	}
	record, err := supervisor.ReadRecord(d, parsed)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, supervisor.Unknown(name)
	}
	return &Sandbox{Record: record, dirs: d}, err
}

// ErrNotRunning means that a sandbox has no supervisor.
var ErrNotRunning = errors.New("is not running")

// CheckRunning returns an ErrNotRunning unless the sandbox runs.
func (s *Sandbox) CheckRunning() error {
	if s.Running() {
		return nil
	}
	return s.notRunning()
}

func (s *Sandbox) notRunning() error {
	if s.Keep {
		return fmt.Errorf("the sandbox %s %w; `jetable start %[1]s` starts it", s.Name, ErrNotRunning)
	}
	return fmt.Errorf("the sandbox %s %w", s.Name, ErrNotRunning)
}

// Open makes a request, and returns its connection once the supervisor has agreed.
func (s *Sandbox) Open(ctx context.Context, request supervisor.Request) (*net.UnixConn, error) {
	conn, err := s.connect()
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })()
	if err := wire.Ask(conn, request); err != nil {
		_ = conn.Close()
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, err
	}
	return conn, nil
}

// Call makes a request that has nothing after its reply.
func (s *Sandbox) Call(ctx context.Context, request supervisor.Request) error {
	conn, err := s.Open(ctx, request)
	if err != nil {
		return err
	}
	return conn.Close()
}

// Stop ends the sandbox, and says how it ended: as stop says, unless it had
// ended already. Its receipt is complete by then.
func (s *Sandbox) Stop(stop supervisor.Stop) (supervisor.Ending, error) {
	return s.await(context.Background(), supervisor.Request{Stop: &stop})
}

// Wait returns when the sandbox has ended, and says how.
func (s *Sandbox) Wait(ctx context.Context) (supervisor.Ending, error) {
	return s.await(ctx, supervisor.Request{Wait: true})
}

func (s *Sandbox) await(ctx context.Context, request supervisor.Request) (supervisor.Ending, error) {
	conn, err := s.Open(ctx, request)
	if _, refused := errors.AsType[*wire.Refusal](err); refused || ctx.Err() != nil {
		return supervisor.Ending{}, err
	}
	if err == nil {
		defer conn.Close()
	}
	if s.lifeline != nil {
		defer s.lifeline.Close()
		if err != nil {
			_ = s.lifeline.CloseWrite()
		}
		conn = s.lifeline
	} else if err != nil {
		return s.ended(err)
	}
	ending, err := wire.Receive[supervisor.Ending](conn, wire.MaxReply)
	if err != nil {
		return ending, supervisor.Lost(s.dirs, s.Name)
	}
	if ending.Error != "" {
		return ending, errors.New(ending.Error)
	}
	return ending, nil
}
