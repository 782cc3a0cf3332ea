package kube

import (
	"context"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/wire"
)

// A handle is a sandbox in a pod, or on the volume.
type handle struct {
	backend *Backend
	id      string
	// known is its record as this handle last saw it. Any server may have moved it since.
	known atomic.Pointer[record]
}

var _ sandbox.Resumer = (*handle)(nil)

func (h *handle) Record() sandbox.Record { return h.known.Load().info().Record }

func (h *handle) Inspect(ctx context.Context) (sandbox.Info, error) {
	r, err := h.backend.settled(ctx, h.id)
	if service.KindOf(err) == service.NotFound {
		return sandbox.Info{Record: h.Record(), State: sandbox.Gone}, nil
	} else if err != nil {
		return sandbox.Info{}, err
	}
	h.known.Store(&r)
	return r.info(), nil
}

// Guest asks the cluster only if the sandbox is not where it was.
func (h *handle) Guest(ctx context.Context, request wire.Request) (sandbox.Conn, error) {
	was := h.known.Load()
	conn, err := h.backend.guest(ctx, *was, request)
	if service.KindOf(err) != service.NotFound && was.Pod != nil {
		return conn, err
	}
	now, loadErr := h.backend.load(ctx, roleSandbox, h.id)
	if loadErr != nil {
		return nil, loadErr
	}
	if h.known.Store(&now); now.meta.ResourceVersion == was.meta.ResourceVersion {
		return nil, err
	}
	return h.backend.guest(ctx, now, request)
}

func (b *Backend) guest(ctx context.Context, r record, request wire.Request) (sandbox.Conn, error) {
	if r.Pod == nil {
		return nil, service.IsPaused(r.Sandbox.ID)
	}
	conn, err := b.client(r).Guest(ctx, request)
	return conn, podError(r.Sandbox.ID, err)
}

// podError is lostIfGone for the requests that only a running sandbox takes.
func podError(id string, err error) error {
	if service.KindOf(err) == service.Conflict {
		return service.IsPaused(id)
	}
	return lostIfGone(id, err)
}

// Detach has nothing to do, but that a pod has no command of its own.
func (h *handle) Detach(_ context.Context, d sandbox.Detach) error {
	if d.Exec != nil {
		return sandbox.Unsupported("leave a command with", h.id)
	}
	return nil
}

// Wait asks again and again, since a pod ends without a word to any server.
func (h *handle) Wait(ctx context.Context) (sandbox.Ending, error) {
	for {
		info, err := h.Inspect(ctx)
		switch {
		case err != nil:
			return sandbox.Ending{}, err
		case info.State != sandbox.Running && time.Now().After(h.known.Load().Sandbox.Deadline):
			return sandbox.Ending{Code: sandbox.StatusTimeout, Reason: "its time ran out"}, nil
		case info.State != sandbox.Running:
			return sandbox.Ending{Code: sandbox.StatusStopped, Reason: "the sandbox was stopped"}, nil
		}
		if err := sleep(ctx, time.Second); err != nil {
			return sandbox.Ending{}, err
		}
	}
}

// Remove removes the record first: if the server dies then, a sweep removes the rest.
func (h *handle) Remove(ctx context.Context, force bool) error {
	b := h.backend
	ctx, cancel := b.toTheEnd(ctx)
	defer cancel()
	for {
		r, err := b.load(ctx, roleSandbox, h.id)
		if err == nil && !force && r.Sandbox.State == service.Running {
			return sandbox.StillRunning(h.id)
		} else if err == nil {
			err = b.discard(ctx, r)
		}
		if !apierrors.IsConflict(err) {
			return err
		}
	}
}

// Resume gives it as long as it first had.
func (h *handle) Resume(ctx context.Context) error {
	_, err := h.backend.Resume(ctx, h.id, time.Now().Add(h.known.Load().Sandbox.Timeout), true)
	return err
}

func (h *handle) Wake(ctx context.Context) error {
	info, err := h.Inspect(ctx)
	if info.State == sandbox.Saved {
		err = h.Resume(ctx)
	}
	if service.KindOf(err) == service.Conflict { // another server was quicker
		return nil
	}
	return err
}

func (*handle) Close() error { return nil }
