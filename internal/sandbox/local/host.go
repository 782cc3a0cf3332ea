// Package local is this computer as a Host. start.go has a start from top to bottom.
// A sandbox here is a supervisor's process, and a folder that holds its record and its socket.
package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
)

// A Host is this computer.
type Host struct{ sandbox.User }

var _ interface {
	sandbox.Recorder
	sandbox.Planner
	sandbox.Brancher
	sandbox.Native
} = Host{}

// At returns the Host that has its files in d, and makes no remarks.
func At(d dirs.Dirs) Host { return Host{sandbox.User{Dirs: d}} }

// SayingOnce returns a Host that does not repeat a remark, for many starts that are alike.
func (h Host) SayingOnce() Host {
	var said sync.Map
	say := h.Say
	h.Notices = func(text string) {
		if _, again := said.LoadOrStore(text, true); !again {
			say(text)
		}
	}
	return h
}

// SuperviseIfAsked never returns in a process that was started as a supervisor.
// A program that starts sandboxes calls it first, as importing the root package does.
func SuperviseIfAsked() { supervisor.RunIfAsked() }

// Plan implements sandbox.Planner.
func (h Host) Plan(ctx context.Context, r sandbox.Request) (sandbox.Plan, error) {
	return h.plan(ctx, r, nil)
}

func (h Host) plan(ctx context.Context, r sandbox.Request, k *stock) (sandbox.Plan, error) {
	r.WithAgent = true
	p, err := h.prepare(ctx, r, k)
	if err != nil {
		return sandbox.Plan{}, err
	}
	p.Spec.Args, _ = p.Agent.Plan.Turn("")
	p.Spec.Unattended = false // it ends with the caller, even where the agent is its own command
	return p.public(), nil
}

func (p *Plan) public() sandbox.Plan {
	return sandbox.Plan{Agent: p.Agent, Make: p.Make, Start: func(ctx context.Context) (sandbox.Sandbox, error) { return orNil(p.Start(ctx)) }}
}

// Open implements sandbox.Host.
func (h Host) Open(_ context.Context, name string) (sandbox.Sandbox, error) {
	return orNil(h.Get(name))
}

func orNil(s *Sandbox, err error) (sandbox.Sandbox, error) {
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Get is Open, for what only a sandbox on this computer can do.
func (h Host) Get(name string) (*Sandbox, error) {
	parsed, err := settings.ParseName(name)
	if err != nil {
		return nil, sandbox.Unknown(name)
	}
	record, err := supervisor.ReadRecord(h.Dirs, parsed)
	if errors.Is(err, fs.ErrNotExist) && !supervisor.IsKept(h.Dirs, parsed) {
		return nil, sandbox.Unknown(name)
	} else if err != nil {
		return nil, h.damaged(parsed, err)
	}
	return &Sandbox{host: h, record: record}, nil
}

func (h Host) damaged(name string, cause error) error {
	return &sandbox.Damaged{Cause: cause, Remove: func() error { return supervisor.Remove(h.Dirs, name) }}
}

// Named is Get without reading the record, of which the handle then has only the name.
func (h Host) Named(name string) *Sandbox {
	return &Sandbox{host: h, record: sandbox.Record{Name: name}}
}

// List implements sandbox.Host. It goes by name, after a Sweep.
func (h Host) List(context.Context) (all []sandbox.Info, err error) {
	h.Sweep()
	entries, _ := os.ReadDir(h.Dirs.Sandboxes())
	for _, entry := range entries {
		record, readErr := supervisor.ReadRecord(h.Dirs, entry.Name())
		if readErr == nil {
			all = append(all, (&Sandbox{host: h, record: record}).info())
		} else if !errors.Is(readErr, fs.ErrNotExist) { // as while one starts
			err = errors.Join(err, h.damaged(entry.Name(), readErr))
		}
	}
	return all, err
}

// Sweep removes what killed sandboxes have left.
func (h Host) Sweep() { supervisor.Sweep(h.Dirs) }

// Close implements sandbox.Host. There is no connection to end.
func (Host) Close() error { return nil }
