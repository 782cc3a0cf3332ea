package local

import (
	"context"
	"errors"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/wire"
)

// A handle is a sandbox of this computer that also keeps its entry up to date.
type handle struct {
	sandbox.Sandbox
	backend *Backend
	id      string
}

// Open implements service.Backend.
func (b *Backend) Open(ctx context.Context, id string) (sandbox.Sandbox, error) {
	if _, err := b.Get(ctx, id); err != nil {
		return nil, err
	}
	return handle{b.host.Named(id), b, id}, nil
}

func (h handle) Guest(ctx context.Context, request wire.Request) (sandbox.Conn, error) {
	s, err := h.backend.Get(ctx, h.id)
	if err != nil {
		return nil, err
	}
	if s.State != service.Running {
		return nil, service.IsPaused(h.id)
	}
	conn, err := h.Sandbox.Guest(ctx, request)
	if _, refused := errors.AsType[*wire.Refusal](err); err == nil || refused || ctx.Err() != nil {
		return conn, err
	}
	return nil, h.backend.explain(ctx, h.id, err)
}

func (h handle) Stop(ctx context.Context, how sandbox.Stop) (ending sandbox.Ending, _ error) {
	b := h.backend
	if err := b.mustKeep(); err != nil {
		return ending, err
	}
	done, err := b.workOn(ctx, h.id)
	if err != nil {
		return ending, err
	}
	defer done()
	e, err := b.acquire(ctx, h.id)
	if err != nil {
		return ending, err
	}
	defer e.release()
	if e.record.State != service.Running {
		return service.AlreadyPaused, nil
	}
	if how.Save {
		if err := b.checkDisk(); err != nil {
			return ending, err
		}
	}
	return b.pause(context.WithoutCancel(ctx), e, how, "")
}

// pause stops a sandbox that runs, and whose turn the caller has. evicted says why, if no client asked.
func (b *Backend) pause(ctx context.Context, e *entry, how sandbox.Stop, evicted string) (sandbox.Ending, error) {
	record := e.record
	if record.State, record.Pausing, record.Evicted = service.Paused, &how, evicted; how.Save {
		record.Saved = max(record.Saved, b.memoryOf(e.id))
	}
	b.setStopping(e, true)
	defer b.setStopping(e, false)
	// First, or the next server would take a sandbox that has stopped for one that has died.
	if err := b.saveRecord(e, record); err != nil {
		return sandbox.Ending{}, err
	}
	ending, err := b.host.Named(e.id).Stop(ctx, how)
	if ctx.Err() != nil { // the next server finishes it
		return ending, err
	}
	if b.settle(e); e.record.State == service.Paused {
		b.config.Log.Info("sandbox paused", "sandbox", e.id, "tenant", record.Owner)
	}
	return ending, err
}

func (b *Backend) setStopping(e *entry, stopping bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	e.stopping = stopping
}

func (h handle) Remove(ctx context.Context, force bool) error {
	e, err := h.backend.acquire(ctx, h.id)
	if err != nil {
		return err
	}
	defer e.release()
	if !force && e.record.State == service.Running {
		return sandbox.StillRunning(h.id)
	}
	h.backend.config.Log.Info("sandbox killed", "sandbox", h.id, "tenant", e.record.Owner)
	h.backend.drop(e)
	return nil
}
