package local

import (
	"context"
	"net"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/wire"
)

// A Sandbox is a handle on a sandbox of this computer.
type Sandbox struct {
	host   Host
	record sandbox.Record
	// args and lifeline are nil unless this handle started the sandbox, which then ends with it, unless it is detached.
	args     []string
	lifeline *net.UnixConn
	lastWord lastWord
}

var _ interface {
	sandbox.Sandbox
	sandbox.Allower
	sandbox.Publisher
	sandbox.Resumer
	sandbox.Snapshotter
	sandbox.Forker
} = (*Sandbox)(nil)

// Record implements sandbox.Sandbox.
func (s *Sandbox) Record() sandbox.Record { return s.record }

// Inspect implements sandbox.Sandbox.
func (s *Sandbox) Inspect(context.Context) (sandbox.Info, error) {
	info := s.info()
	if info.Args = s.args; s.args == nil {
		spec, _ := supervisor.ReadSpec(s.host.Dirs, s.record.Name) // only a kept sandbox has one
		info.Args = spec.Args
	}
	return info, nil
}

func (s *Sandbox) info() (info sandbox.Info) {
	if info.Record, info.State = s.record, s.State(); info.State != sandbox.Running { // by now these could be anyone's
		info.Supervisor, info.Machine, info.Ports = 0, 0, nil
	}
	info.Snapshots, info.SnapshotFault = supervisor.Snapshots(s.host.Dirs, s.record.Name)
	return info
}

// State is the quick part of Inspect.
func (s *Sandbox) State() sandbox.State {
	switch {
	case s.running():
		return sandbox.Running
	case supervisor.InUse(s.host.Dirs, s.record.Name):
		return sandbox.Busy
	case supervisor.IsSaved(s.host.Dirs, s.record.Name):
		return sandbox.Saved
	}
	return sandbox.Stopped
}

func (s *Sandbox) running() bool {
	conn, err := s.Connect(context.Background())
	return err == nil && conn.Close() == nil
}

// Connect returns a connection to the supervisor, on which no request has been made.
func (s *Sandbox) Connect(context.Context) (sandbox.Conn, error) {
	conn, err := supervisor.Dial(s.host.Dirs, s.record.Name)
	if err != nil {
		return nil, sandbox.NotRunning(s.record)
	}
	return conn, nil
}

func (s *Sandbox) control() sandbox.Control { return s.Connect }

// Guest implements sandbox.Sandbox.
func (s *Sandbox) Guest(ctx context.Context, r wire.Request) (sandbox.Conn, error) {
	return s.control().Guest(ctx, r)
}

// Detach implements sandbox.Sandbox.
func (s *Sandbox) Detach(ctx context.Context, d sandbox.Detach) error {
	return s.control().Detach(ctx, d, &s.record)
}

// Allow implements sandbox.Allower.
func (s *Sandbox) Allow(ctx context.Context, rules []string) error {
	return s.control().Allow(ctx, rules)
}

// Publish implements sandbox.Publisher.
func (s *Sandbox) Publish(ctx context.Context, change sandbox.Ports) ([]gateway.Publish, error) {
	conn, err := s.control().Open(ctx, supervisor.Request{Ports: &change})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return wire.Receive[[]gateway.Publish](conn, wire.MaxReply)
}

// Lend replaces the lease that the sandbox was started with, and lets it outlive this handle.
func (s *Sandbox) Lend(ctx context.Context, l sandbox.Lease) error {
	return s.control().Call(ctx, supervisor.Request{Lease: &l})
}

// Throttle has the machine run for only a share of the time, for the next few seconds.
func (s *Sandbox) Throttle(ctx context.Context, share float64) error {
	return s.control().Call(ctx, supervisor.Request{Throttle: share})
}

// Close implements sandbox.Sandbox.
func (s *Sandbox) Close() error {
	if s.lifeline != nil {
		_ = s.lifeline.Close() // a Stop has done so already
		s.lifeline = nil
	}
	return nil
}
