package local

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/serve/service"
)

// A machine is a sandbox that runs and is nobody's yet.
type machine struct {
	*local.Sandbox
	policy gateway.Policy
}

// start starts a sandbox that reaches nothing until it is lent, unless its plan has a lease.
func (b *Backend) start(ctx context.Context, plan *local.Plan) (machine, error) {
	plan.Spec.Lease = cmp.Or(plan.Spec.Lease, lease(service.Sandbox{Network: service.Network{Offline: true}}))
	plan.Spec.Lease.Receipts = b.config.ReceiptDir(plan.Spec.Name)
	s, err := plan.Start(ctx)
	if err != nil {
		b.discard(plan.Spec.Name)
	}
	return machine{s, plan.Spec.Policy}, err
}

// Create implements service.Backend.
func (b *Backend) Create(ctx context.Context, s service.Sandbox) (service.Sandbox, error) {
	if err := b.checkNew(&s); err != nil {
		return s, err
	}
	if b.giveWay(s.Owner); s.Snapshot != "" {
		return b.fromSnapshot(ctx, s)
	}
	if s.ID == "" && s.Template == service.DefaultTemplate {
		if m, ok, err := b.takeSpare(s.Network, b.sparesToLeave(s.Owner)); err != nil {
			return s, err
		} else if ok {
			return b.handOver(ctx, m, s)
		}
	}
	name, err := b.imageName(s.Template)
	if err != nil {
		return s, err
	}
	done, err := b.work(ctx, s.Owner)
	if err != nil {
		return s, err
	}
	defer done()
	if err := b.checkRoom(0); err != nil {
		return s, err
	}
	plan, err := b.plan(b.life, name) // a template that takes longer than a client waits still serves the next
	if err != nil {
		return s, err
	}
	if err := cmp.Or(ctx.Err(), checkCeiling(s.Network, plan.Spec.Policy)); err != nil {
		return s, err
	}
	plan.Spec.Name = cmp.Or(s.ID, service.NewID())
	m, err := b.start(ctx, plan)
	if err != nil {
		return s, err
	}
	return b.handOver(ctx, m, s)
}

func (b *Backend) checkNew(s *service.Sandbox) error {
	if _, err := os.Lstat(b.path(s.ID, "")); s.ID != "" && (err == nil || !service.IsID(s.ID)) {
		return service.Conflict.Errorf("%.64q is taken, or is not an ID", s.ID)
	}
	if s.Expiry != service.Kill {
		if err := b.mustKeep(); err != nil {
			return err
		}
	}
	return service.Size(s, b.config.Settings)
}

// handOver makes m the client's sandbox s, or else removes it.
func (b *Backend) handOver(ctx context.Context, m machine, s service.Sandbox) (service.Sandbox, error) {
	defer m.Close()
	s.ID, s.State, s.Started = m.Record().Name, service.Running, time.Now()
	if due := s.Started.Add(s.Timeout); due.After(s.Deadline) { // the start's own time does not count
		s.Deadline = due
	}
	e := newEntry(sandboxRecord{Sandbox: s})
	e.turn <- struct{}{}
	defer e.release()
	// With no record, a sandbox that has been lent is removed by the next server.
	err := cmp.Or(m.lendWithin(context.WithoutCancel(ctx), wakePatience, *lease(s)), ctx.Err())
	if err == nil {
		err = b.save(e, s, m.policy)
	}
	if err != nil {
		b.discard(s.ID)
		return s, err
	}
	b.watch(e)
	b.config.Log.Info("sandbox created", "sandbox", s.ID, "tenant", s.Owner, "template", s.Template)
	return s, nil
}

// Update implements service.Backend.
func (b *Backend) Update(ctx context.Context, id string, c service.Change) (service.Sandbox, error) {
	e, err := b.acquire(ctx, id)
	if err != nil {
		return service.Sandbox{}, err
	}
	defer e.release()
	before := e.record
	s := c.Apply(before.Sandbox)
	if c.Network != nil {
		if err := checkCeiling(s.Network, before.Policy); err != nil {
			return s, err
		}
	}
	if s.State == service.Running && (c.Network != nil || !s.Deadline.Equal(before.Deadline)) {
		if err := b.lend(ctx, s); err != nil {
			if err = b.stoppedOr(e, err); service.KindOf(err) != service.Conflict {
				return s, err
			}
			s.State = service.Paused
		}
	}
	if err = b.save(e, s, before.Policy); err != nil && s.State == service.Running {
		err = errors.Join(err, b.lend(ctx, before.Sandbox))
	}
	return s, err
}

// Resume implements service.Backend.
func (b *Backend) Resume(ctx context.Context, id string, deadline time.Time, memory bool) (service.Sandbox, error) {
	left := time.Until(deadline)
	done, err := b.workOn(ctx, id)
	if err != nil {
		return service.Sandbox{}, err
	}
	defer done()
	e, err := b.acquire(ctx, id)
	if err != nil {
		return service.Sandbox{}, err
	}
	defer e.release()
	s := e.record.Sandbox
	if s.State == service.Running {
		return s, service.Conflict.Errorf("sandbox %s is running", id)
	}
	saved := e.record.Saved
	if !memory {
		saved = 0
	}
	plan, err := b.replan(id, saved)
	if err == nil && !memory {
		err = b.host.Named(id).ForgetMemory()
	}
	if err != nil {
		return s, err
	}
	// Once begun it is finished, since the saved memory is used up.
	s.Deadline = time.Now().Add(left)
	starting := e.record.with(s, plan.Spec.Policy)
	starting.Pausing = nil
	if err := b.saveRecord(e, starting); err != nil {
		return s, err
	}
	plan.Spec.Lease = lease(s)
	plan.Spec.Lease.Until, plan.Spec.Lease.Receipts = s.Deadline.Add(startPatience), b.config.ReceiptDir(id)
	started, err := plan.Start(context.WithoutCancel(ctx))
	if err != nil {
		return s, err
	}
	_ = started.Close()
	s.State, s.Deadline, s.Evicted = service.Running, time.Now().Add(left), ""
	err = errors.Join(b.lend(ctx, s), b.save(e, s, plan.Spec.Policy))
	b.watch(e)
	b.config.Log.Info("sandbox resumed", "sandbox", id, "tenant", s.Owner)
	return s, err
}

// startPatience is the time that a start may take, for which a client is not charged.
const startPatience = 10 * time.Minute
