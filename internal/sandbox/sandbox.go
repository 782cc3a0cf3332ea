// Package sandbox starts sandboxes and talks to them, through their supervisors.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"time"

	"github.com/jetable/jetable/internal/dirs"
	"github.com/jetable/jetable/internal/supervisor"
	"github.com/jetable/jetable/internal/wire"
)

// A Sandbox is a handle on a running sandbox.
type Sandbox struct {
	supervisor.Record
	dirs dirs.Dirs
	// lifeline is nil unless this process started the sandbox, which then ends with it.
	lifeline *net.UnixConn
}

// Start starts a sandbox, and returns when it can run commands.
func Start(ctx context.Context, spec supervisor.Spec) (*Sandbox, error) {
	lifeline, err := supervisor.Spawn(spec.Dirs)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{dirs: spec.Dirs, lifeline: lifeline}
	defer context.AfterFunc(ctx, func() { _ = lifeline.CloseWrite() })()
	var ready supervisor.Ready
	if err = wire.Send(lifeline, spec); err == nil {
		ready, err = wire.Receive[supervisor.Ready](lifeline, wire.MaxReply)
	}
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case err != nil:
		err = s.lost()
	case ready.Error != "":
		err = errors.New(ready.Error)
	default:
		s.Record = ready.Record
		return s, nil
	}
	_ = lifeline.Close()
	return nil, err
}

// Open returns the running sandbox of that name.
func Open(d dirs.Dirs, name string) (*Sandbox, error) {
	record, err := supervisor.ReadRecord(d, name)
	if errors.Is(err, fs.ErrNotExist) || !fs.ValidPath(name) {
		return nil, fmt.Errorf("no sandbox is named %q; `jetable ls` lists them", name)
	}
	return &Sandbox{Record: record, dirs: d}, err
}

// lost clears up after a supervisor that died, and says so.
func (s *Sandbox) lost() error {
	supervisor.Sweep(s.dirs)
	return fmt.Errorf("the sandbox's supervisor was killed, or crashed; if it crashed, %s says how", supervisor.CrashLog(s.dirs))
}

// Open makes a request, and returns its connection once the supervisor has agreed.
func (s *Sandbox) Open(ctx context.Context, request supervisor.Request) (*net.UnixConn, error) {
	conn, err := supervisor.Dial(s.dirs, s.Name)
	if err != nil {
		return nil, fmt.Errorf("the sandbox %s is not running", s.Name)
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
	conn, err := s.Open(context.Background(), supervisor.Request{Stop: &stop})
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
		return supervisor.Ending{}, err
	}
	ending, err := wire.Receive[supervisor.Ending](conn, wire.MaxReply)
	if err != nil {
		return ending, s.lost()
	}
	if ending.Error != "" {
		return ending, errors.New(ending.Error)
	}
	return ending, nil
}
