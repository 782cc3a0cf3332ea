package local

import (
	"context"
	"time"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/service"
)

// An entry is a client's sandbox.
type entry struct {
	id string
	// turn is held for each thing that is done to the sandbox, however long that takes.
	turn chan struct{}
	// record changes with both turn and the Backend's mu held. Its State is empty once the sandbox is gone.
	record sandboxRecord
	// These need mu. stopping is set while it is recorded as paused, and its machine may still run.
	samples  []sample
	stopping bool
}

func newEntry(r sandboxRecord) *entry {
	return &entry{id: r.ID, turn: make(chan struct{}, 1), record: r}
}

func (e *entry) take(ctx context.Context) error {
	select {
	case e.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (e *entry) release() { <-e.turn }

func isDue(s service.Sandbox) bool {
	return s.State == service.Running && !time.Now().Before(s.Deadline)
}

// isSpent reports whether a sandbox that the server paused has reached the deadline at which it was to be killed.
func isSpent(s service.Sandbox) bool {
	return s.State == service.Paused && s.Evicted != "" && s.Expiry == service.Kill && !time.Now().Before(s.Deadline)
}

// acquire returns a sandbox with its turn taken, and its deadline carried out if that has passed.
func (b *Backend) acquire(ctx context.Context, id string) (*entry, error) {
	b.mu.Lock()
	e := b.sandboxes[id]
	b.mu.Unlock()
	if e == nil {
		return nil, service.NoSandbox(id)
	}
	if err := e.take(ctx); err != nil {
		return nil, err
	}
	if isDue(e.record.Sandbox) {
		if s, err := b.host.Get(id); err == nil {
			_ = b.lend(ctx, e.record.Sandbox) // the supervisor's timer stands still while this computer sleeps
			_, _ = s.Wait(context.WithoutCancel(ctx))
		}
		b.settle(e)
	}
	if isSpent(e.record.Sandbox) {
		b.config.Log.Info("sandbox ended", "sandbox", id, "tenant", e.record.Owner, "timed_out", true)
		b.drop(e)
	}
	if e.record.State == "" {
		e.release()
		return nil, service.NoSandbox(id)
	}
	return e, nil
}

// settle makes an entry's state what its sandbox's really is, and reports whether that runs.
func (b *Backend) settle(e *entry) (runs bool) {
	s, state := e.record.Sandbox, sandbox.Stopped
	inner, err := b.host.Get(e.id)
	if err == nil {
		for state = inner.State(); state == sandbox.Busy && b.life.Err() == nil; state = inner.State() {
			time.Sleep(10 * time.Millisecond)
		}
	}
	switch {
	case s.State == "" || state == sandbox.Busy:
		return false
	case state == sandbox.Running:
		s.State = service.Running
	case !b.host.Named(e.id).IsKept() || s.State == service.Running && s.Expiry == service.Kill && state != sandbox.Saved:
		b.drop(e)
		b.config.Log.Info("sandbox ended", "sandbox", e.id, "tenant", s.Owner, "timed_out", isDue(s))
		return false
	default:
		s.State = service.Paused
	}
	if s.State != e.record.State {
		b.config.Log.Info("sandbox "+string(s.State), "sandbox", e.id, "tenant", s.Owner)
		if err := b.save(e, s, e.record.Policy); err != nil { // the next server comes to the same conclusion
			b.config.Log.Error("cannot store a record", "sandbox", e.id, "error", err)
			b.set(e, e.record.with(s, e.record.Policy))
		}
	}
	return s.State == service.Running
}

// watch settles a running sandbox when it stops, as at its deadline.
func (b *Backend) watch(e *entry) {
	b.background(func() {
		if s, err := b.host.Get(e.id); err == nil {
			_, _ = s.Wait(b.life)
		}
		if b.life.Err() == nil && e.take(b.life) == nil {
			defer e.release()
			b.settle(e)
		}
	})
}

func (b *Backend) save(e *entry, s service.Sandbox, policy gateway.Policy) error {
	return b.saveRecord(e, e.record.with(s, policy))
}

// with returns the record of the sandbox as s. Once that runs, nothing is left of a pause.
func (r sandboxRecord) with(s service.Sandbox, policy gateway.Policy) sandboxRecord {
	if r.Sandbox, r.Policy = s, policy; s.State == service.Running {
		r.Pausing, r.Saved, r.Evicted = nil, 0, ""
	}
	return r
}

func (b *Backend) saveRecord(e *entry, record sandboxRecord) error {
	err := b.storeSandbox(record)
	if err == nil {
		b.set(e, record)
	}
	return err
}

func (b *Backend) set(e *entry, record sandboxRecord) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e.record = record; record.State == "" {
		delete(b.sandboxes, e.id)
	} else {
		b.sandboxes[e.id] = e
	}
}

func (b *Backend) drop(e *entry) {
	b.leaveReceipt(e.record.Sandbox)
	b.set(e, sandboxRecord{})
	b.discard(e.id)
}

// lend gives a running sandbox's supervisor its deadline and its network rules.
func (b *Backend) lend(ctx context.Context, s service.Sandbox) error {
	return b.host.Named(s.ID).Lend(context.WithoutCancel(ctx), *lease(s))
}

// Get implements service.Backend.
func (b *Backend) Get(ctx context.Context, id string) (service.Sandbox, error) {
	var s service.Sandbox
	b.mu.Lock()
	if e := b.sandboxes[id]; e != nil {
		s = e.record.Sandbox
	}
	b.mu.Unlock()
	if s.State != "" && !isDue(s) && !isSpent(s) {
		return s, nil
	}
	e, err := b.acquire(ctx, id)
	if err != nil {
		return service.Sandbox{}, err
	}
	defer e.release()
	return e.record.Sandbox, nil
}

// List implements service.Backend. A sandbox whose deadline is being carried out is listed as it will be.
func (b *Backend) List(context.Context) (all []service.Sandbox, _ error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range b.sandboxes {
		s := e.record.Sandbox
		if s.Stopping = e.stopping; isDue(s) {
			if s.State, s.Stopping = service.Paused, true; s.Expiry == service.Kill {
				continue
			}
		}
		all = append(all, s)
	}
	return all, nil
}

// explain returns a better error than err if the sandbox has stopped meanwhile.
func (b *Backend) explain(ctx context.Context, id string, err error) error {
	e, acquireErr := b.acquire(ctx, id)
	if acquireErr != nil {
		return acquireErr
	}
	defer e.release()
	return b.stoppedOr(e, err)
}

func (b *Backend) stoppedOr(e *entry, err error) error {
	switch b.settle(e); e.record.State {
	case service.Running:
		return err
	case service.Paused:
		return service.IsPaused(e.id)
	}
	return service.NoSandbox(e.id)
}
