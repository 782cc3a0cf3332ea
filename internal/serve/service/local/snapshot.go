package local

import (
	"cmp"
	"context"
	"sync"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/service"
)

type snapshot struct {
	snapshotRecord
	// turn is held while its folder is copied or removed.
	turn sync.Mutex
	gone bool
}

// clone makes a stopped copy of a sandbox or a snapshot, whose turn the caller has.
func (b *Backend) clone(ctx context.Context, from, to string) error {
	if err := cmp.Or(b.mustKeep(), b.checkDisk()); err != nil {
		return err
	}
	s, err := b.host.Get(from)
	if err == nil {
		_, err = s.Change(context.WithoutCancel(ctx), sandbox.Change{Fork: to, Dormant: true})
	}
	return err
}

// startClone starts what clone has made, as s. It keeps the sizes of its source.
func (b *Backend) startClone(ctx context.Context, s service.Sandbox) (service.Sandbox, error) {
	plan, err := b.replan(s.ID, 0)
	if err == nil && s.Snapshot != "" {
		err = checkCeiling(s.Network, plan.Spec.Policy)
	}
	if err != nil {
		b.discard(s.ID)
		return s, err
	}
	// Its processes run at once, and so must its network.
	s.CPUs, s.Memory, s.Disk, plan.Spec.Lease = plan.Spec.Machine.CPUs, plan.Spec.Machine.Memory, plan.Spec.Machine.Disk, lease(s)
	plan.Spec.Lease.Until = s.Deadline.Add(startPatience)
	m, err := b.start(ctx, plan)
	if err != nil {
		return s, err
	}
	return b.handOver(ctx, m, s)
}

// Fork implements service.Backend.
func (b *Backend) Fork(ctx context.Context, parent string, s service.Sandbox) (service.Sandbox, error) {
	s.CPUs, s.Memory, s.Disk = 0, 0, 0
	if err := b.checkNew(&s); err != nil {
		return s, err
	}
	done, err := b.work(ctx, s.Owner)
	if err != nil {
		return s, err
	}
	defer done()
	e, err := b.acquire(ctx, parent)
	if err != nil {
		return s, err
	}
	s.ID = cmp.Or(s.ID, service.NewID())
	err = b.clone(ctx, parent, s.ID)
	if e.release(); err != nil {
		return s, err
	}
	return b.startClone(ctx, s)
}

func (b *Backend) restore(ctx context.Context, s service.Sandbox) (service.Sandbox, error) {
	s.ID = cmp.Or(s.ID, service.NewID())
	done, err := b.work(ctx, s.Owner)
	if err != nil {
		return s, err
	}
	defer done()
	if err := b.withSnapshot(s.Snapshot, func(*snapshot) error { return b.clone(ctx, s.Snapshot, s.ID) }); err != nil {
		return s, err
	}
	return b.startClone(ctx, s)
}

func (b *Backend) withSnapshot(id string, do func(*snapshot) error) error {
	b.mu.Lock()
	s := b.snapshots[id]
	b.mu.Unlock()
	if s == nil {
		return service.NoSnapshot(id)
	}
	s.turn.Lock()
	defer s.turn.Unlock()
	if s.gone {
		return service.NoSnapshot(id)
	}
	return do(s)
}

// Snapshot implements service.Backend.
func (b *Backend) Snapshot(ctx context.Context, s service.Snapshot) error {
	if err := b.checkNew(&service.Sandbox{ID: s.ID}); err != nil {
		return err
	}
	done, err := b.work(ctx, s.Owner)
	if err != nil {
		return err
	}
	defer done()
	e, err := b.acquire(ctx, s.Sandbox)
	if err != nil {
		return err
	}
	record := snapshotRecord{Snapshot: s, Saved: max(e.record.Saved, b.memoryOf(e.id))}
	err = b.clone(ctx, s.Sandbox, s.ID)
	if e.release(); err != nil {
		return err
	}
	if s.DiskOnly {
		record.Saved, err = 0, b.host.Named(s.ID).ForgetMemory()
	}
	if err = cmp.Or(err, ctx.Err(), disk.SyncAll(b.path(s.ID, ""))); err == nil {
		err = b.storeSnapshot(record)
	}
	if err != nil {
		b.discard(s.ID)
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.snapshots[s.ID] = &snapshot{snapshotRecord: record}
	b.config.Log.Info("snapshot taken", "snapshot", s.ID, "sandbox", s.Sandbox, "tenant", s.Owner)
	return nil
}

// Snapshots implements service.Backend.
func (b *Backend) Snapshots(context.Context) (all []service.Snapshot, _ error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range b.snapshots {
		all = append(all, s.Snapshot)
	}
	return all, nil
}

// RemoveSnapshot implements service.Backend.
func (b *Backend) RemoveSnapshot(_ context.Context, id string) error {
	return b.withSnapshot(id, func(s *snapshot) error {
		b.mu.Lock()
		delete(b.snapshots, id)
		b.mu.Unlock()
		s.gone = true
		b.dropStandby(id, nil)
		b.discard(id)
		return nil
	})
}
