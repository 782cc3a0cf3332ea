package kube

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/service"
)

// A Host is a Backend's pods. Each sandbox there is named by its ID, and is kept and detached from its start.
type Host struct{ *Backend }

var _ sandbox.Host = Host{}

// Start implements sandbox.Host. The sandbox is no tenant's, and has the Backend's settings, so a request can choose only its timeout.
func (h Host) Start(ctx context.Context, r sandbox.Request) (sandbox.Sandbox, error) {
	rest := r.Settings
	rest.Timeout, rest.Keep, rest.Detach = 0, false, false
	switch asked := rest.AllAsked(); {
	case rest.Project != "":
		return nil, sandbox.Unsupported("share a folder with", "a pod")
	case r.WithAgent:
		return nil, sandbox.Unsupported("install an agent in", "a pod")
	case len(asked) > 0:
		return nil, sandbox.Unsupported("give --"+asked[0]+" to", "a pod")
	}
	s := service.Sandbox{Template: service.DefaultTemplate, TrafficToken: rand.Text(), Timeout: cmp.Or(r.Settings.Timeout, service.DefaultLimits().Timeout)}
	if s.Deadline = time.Now().Add(s.Timeout); r.Settings.Keep {
		s.Expiry = service.Shutdown
	}
	s, err := h.Create(ctx, s)
	if err != nil {
		return nil, err
	}
	return h.Open(ctx, s.ID)
}

// List implements sandbox.Host.
func (h Host) List(ctx context.Context) (all []sandbox.Info, _ error) {
	records, _, err := h.survey(ctx)
	for _, r := range records {
		all = append(all, r.info())
	}
	return all, err
}

// Open implements sandbox.Host and service.Backend.
func (b *Backend) Open(ctx context.Context, id string) (sandbox.Sandbox, error) {
	if !service.IsID(id) {
		return nil, service.NoSandbox(id)
	}
	r, err := b.load(ctx, roleSandbox, id)
	if err != nil {
		return nil, err
	}
	h := &handle{backend: b, id: id}
	h.known.Store(&r)
	return h, nil
}

func (r record) info() sandbox.Info {
	s := r.Sandbox
	info := sandbox.Info{Record: sandbox.Record{Name: s.ID, Image: s.Template, Started: s.Started, Keep: true, Detached: true, Stay: true}}
	switch {
	case s.State == service.Running:
		info.State = sandbox.Running
	case r.ShutDown:
		info.State = sandbox.Stopped
	default:
		info.State = sandbox.Saved
	}
	return info
}
