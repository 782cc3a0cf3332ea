package remote

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/wire"
)

// A handle is a sandbox on a server.
type handle struct {
	host   *Host
	name   string
	record sandbox.Record
	// task is nil if another computer started it. Calls may come at once, so each changes only a copy of it.
	task *Task
	// args is its command, if this handle started it.
	args []string
	// gone is the server's refusal if it had no such sandbox when this was opened, and saved says that it was Saved when last seen.
	gone  error
	saved atomic.Bool

	mu    sync.Mutex
	ports Ports
	// signing is the connection over which it has the user's ssh-agent.
	signing *Server
}

var _ interface {
	sandbox.Sandbox
	sandbox.Allower
	sandbox.Publisher
	sandbox.Resumer
	sandbox.Snapshotter
	sandbox.Tethered
} = (*handle)(nil)

// own lets the server name no receipt, folder or port of this computer.
func (s *handle) own(r sandbox.Record) sandbox.Record {
	if s.task != nil {
		return s.task.own(r)
	}
	r.Name, r.Receipt, r.Project, r.Shared, r.Ports = s.name, "", "", nil, nil
	return r
}

func (s *handle) Record() sandbox.Record { return s.record }

func (s *handle) find(ctx context.Context) (link.Listed, error) {
	return call[link.Listed](ctx, s.host, link.Request{Name: s.name, Find: &link.Find{}})
}

func (s *handle) Inspect(ctx context.Context) (sandbox.Info, error) {
	found, err := s.find(ctx)
	if isRefusal(err) && s.task != nil {
		return sandbox.Info{Record: s.record, State: sandbox.Gone}, nil
	}
	info := infoOf(found)
	if info.Record = s.own(info.Record); s.args != nil {
		info.Args = s.args
	}
	return info, err
}

func (s *handle) control() sandbox.Control {
	return func(ctx context.Context) (sandbox.Conn, error) {
		server, err := s.host.connect(ctx)
		if err != nil {
			return nil, err
		}
		conn, err := server.supervisor(s.name)
		if isRefusal(err) {
			return nil, notRunning{err}
		} else if err != nil {
			return nil, err
		}
		return drained(conn)
	}
}

// notRunning is a server's refusal to connect to a supervisor.
type notRunning struct{ error }

func (n notRunning) Unwrap() []error { return []error{n.error, sandbox.ErrNotRunning} }

// Guest lends a command the ssh-agent, if the sandbox was granted that.
func (s *handle) Guest(ctx context.Context, r wire.Request) (sandbox.Conn, error) {
	server, err := s.host.connect(ctx)
	if err == nil && r.Exec != nil {
		err = s.sign(server)
	}
	if err != nil {
		return nil, err
	}
	return s.control().Guest(ctx, r)
}

func (s *handle) Detach(ctx context.Context, d sandbox.Detach) error {
	if d.Exec == nil && !d.Stay && !s.record.Stay { // it was detached as its command started, and the link may be dead by now
		return nil
	}
	err := s.control().Detach(ctx, d, &s.record)
	if err == nil && d.Exec != nil {
		s.sayUntethered()
	}
	return err
}

func (s *handle) Allow(ctx context.Context, rules []string) error {
	if err := s.control().Allow(ctx, rules); err != nil || s.task == nil {
		return err
	}
	return s.task.copy().Widen(ctx, rules)
}

func (s *handle) Snapshot(ctx context.Context, tag string) error {
	_, err := s.change(ctx, sandbox.Change{Snapshot: tag})
	return err
}

func (s *handle) RemoveSnapshot(ctx context.Context, tag string) error {
	_, err := s.change(ctx, sandbox.Change{Forget: tag})
	return err
}

func (s *handle) Restore(ctx context.Context, tag string) (sandbox.Outcome, error) {
	return s.change(ctx, sandbox.Change{Restore: tag})
}

func (s *handle) change(ctx context.Context, c sandbox.Change) (sandbox.Outcome, error) {
	outcome, err := call[sandbox.Outcome](ctx, s.host, link.Request{Name: s.name, Change: &c})
	s.host.Say(outcome.Notice)
	return outcome, err
}
