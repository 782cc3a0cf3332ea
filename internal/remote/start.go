package remote

import (
	"cmp"
	"context"

	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
)

// Start implements sandbox.Host. Unless the settings detach it, the sandbox is tethered.
func (h *Host) Start(ctx context.Context, r sandbox.Request) (sandbox.Sandbox, error) {
	s, err := h.start(ctx, r, nil)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// StartJob implements job.Runner.
func (h *Host) StartJob(ctx context.Context, in *job.Instructions, r sandbox.Request) (job.Followed, error) {
	r.WithAgent = true
	s, err := h.start(ctx, r, in)
	if err != nil {
		return nil, err
	}
	if r.Settings.Detach {
		s.sayUntethered()
	}
	return &jobHandle{handle: s}, nil
}

func (h *Host) start(ctx context.Context, r sandbox.Request, in *job.Instructions) (_ *handle, err error) {
	p, err := h.prepare(ctx, r, in)
	if err != nil {
		return nil, err
	}
	server, err := h.connect(ctx)
	if err != nil {
		return nil, err
	}
	s, tethered := &handle{host: h, name: p.header.Sandbox, task: p.task}, !r.Settings.Detach
	defer func() {
		if err != nil {
			_ = s.Close()
		}
	}()
	if tethered { // first, since a port may be in use
		if s.ports, err = server.Publish(s.name, p.task.ports()); err != nil {
			return nil, err
		}
	}
	started, err := h.run(ctx, server, p)
	if err != nil {
		return nil, err
	}
	for _, notice := range started.Notices {
		h.Say(notice)
	}
	if s.record, s.args = s.own(started.Record), started.Args; tethered {
		h.SayPorts(s.ports.List())
		err = s.sign(server)
	}
	return s, err
}

// run carries out a plan, unless the user gives up first.
func (h *Host) run(ctx context.Context, server *Server, p *plan) (link.Started, error) {
	ctx, stop := h.Interruptible(ctx)
	defer stop()
	defer context.AfterFunc(ctx, server.Close)()
	started, err := p.run(server)
	if err == nil {
		return started, nil
	}
	if p.task.Receipt != nil {
		h.Say("the job may have begun; `jetable attach " + p.header.Sandbox + "` finds out")
	}
	return started, cmp.Or(context.Cause(ctx), err)
}
