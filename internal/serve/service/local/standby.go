package local

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/inside"
	"github.com/jetable/jetable/internal/wire"
)

const (
	// A standby waits for standbyLife. For standbyHold no other template's takes its place, or many templates would start two machines for each create.
	standbyLife = 30 * time.Minute
	standbyHold = time.Minute
	// standbyWarmth is how long a tenant's processes may run in one, where nothing counts them, to answer a first command.
	standbyWarmth = 10 * time.Second
	// Its guest can drag out the rest too: it has standbyAnswer to stand still, and standbyStart for all.
	standbyAnswer = 10 * time.Second
	standbyStart  = time.Minute
	// wakePatience is how long it has to go on once it is lent.
	wakePatience = 30 * time.Second
)

// standbys are the pool of built templates: a sandbox of each of those that were used last. Unlike
// a spare, one has a tenant's processes. So it stands still until it is lent.
type standbys struct {
	mu sync.Mutex
	of map[string]*standby // by snapshot
}

type standby struct {
	since time.Time
	// offer has a sender while it is ready. Whoever receives it has the machine.
	offer  chan standing
	cancel func()
}

type standing struct {
	machine
	cpus         int
	memory, disk int64
}

// fromSnapshot takes a template's standby if one is ready, and has the next one started.
func (b *Backend) fromSnapshot(ctx context.Context, s service.Sandbox) (made service.Sandbox, err error) {
	b.mu.Lock()
	from := b.snapshots[s.Snapshot]
	b.mu.Unlock()
	if from == nil || from.Use != service.AsTemplate || s.ID != "" || s.Build != "" {
		return b.restore(ctx, s)
	}
	if m, ok := b.takeStandby(s.Snapshot); !ok {
		made, err = b.restore(ctx, s)
	} else if err = checkCeiling(s.Network, m.policy); err != nil {
		b.dismiss(m.machine)
	} else {
		s.CPUs, s.Memory, s.Disk = m.cpus, m.memory, m.disk
		made, err = b.handOver(ctx, m.machine, s)
	}
	if err == nil {
		b.addStandby(s.Snapshot, s.Owner)
	}
	return made, err
}

func (b *Backend) takeStandby(snapshot string) (standing, bool) {
	b.standbys.mu.Lock()
	defer b.standbys.mu.Unlock()
	if s := b.standbys.of[snapshot]; s != nil {
		select {
		case m := <-s.offer:
			delete(b.standbys.of, snapshot)
			return m, true
		default:
		}
	}
	return standing{}, false
}

// dropStandby ends a snapshot's standby soon. Unless only is nil, it must be that one.
func (b *Backend) dropStandby(snapshot string, only *standby) {
	b.standbys.mu.Lock()
	defer b.standbys.mu.Unlock()
	if s := b.standbys.of[snapshot]; s != nil && (only == nil || s == only) {
		delete(b.standbys.of, snapshot)
		s.cancel()
	}
}

// addStandby counts the start as work of the tenant that has just used the template.
func (b *Backend) addStandby(snapshot, tenant string) {
	all := &b.standbys
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.of[snapshot] != nil {
		return
	}
	if len(all.of) >= b.config.Pool {
		oldest, since := "", time.Now().Add(-standbyHold)
		for id, s := range all.of {
			if s.since.Before(since) {
				oldest, since = id, s.since
			}
		}
		if oldest == "" {
			return
		}
		all.of[oldest].cancel()
		delete(all.of, oldest)
	}
	ctx, cancel := context.WithTimeout(b.life, standbyLife)
	s := &standby{time.Now(), make(chan standing), cancel}
	all.of[snapshot] = s
	b.background(func() {
		defer cancel()
		defer b.dropStandby(snapshot, s)
		select {
		case <-time.After(refillPause):
		case <-ctx.Done():
			return
		}
		m, err := b.startStandby(ctx, snapshot, tenant)
		if err != nil { // the next create meets the same trouble, and reports it
			return
		}
		b.config.Log.Info("a sandbox of a template is ready", "snapshot", snapshot)
		for ctx.Err() == nil && b.checkRoom(0) == nil && m.State() == sandbox.Running {
			select {
			case s.offer <- m:
				return
			case <-time.After(checkPeriod):
			case <-ctx.Done():
			}
		}
		b.dismiss(m.machine)
	})
}

func (b *Backend) startStandby(ctx context.Context, snapshotID, tenant string) (m standing, err error) {
	done, err := b.work(ctx, tenant)
	if err != nil {
		return m, err
	}
	defer done()
	id := service.NewID()
	if err := b.withSnapshot(snapshotID, func(*snapshot) error { return b.clone(ctx, snapshotID, id) }); err != nil {
		return m, err
	}
	plan, err := b.replan(id, 0)
	if err != nil {
		b.discard(id)
		return m, err
	}
	m.cpus, m.memory, m.disk, plan.Spec.Lease = plan.Spec.Machine.CPUs, plan.Spec.Machine.Memory, plan.Spec.Machine.Disk, nil
	ctx, cancel := context.WithTimeout(ctx, standbyStart)
	defer cancel()
	if m.machine, err = b.start(ctx, plan); err != nil {
		return m, err
	}
	m.warm(ctx, standbyWarmth)
	if err = cmp.Or(ctx.Err(), m.lendWithin(ctx, standbyAnswer, sandbox.Lease{Still: true})); err != nil {
		b.dismiss(m.machine)
	}
	return m, err
}

// lendWithin is for a machine that nothing measures yet. If it fails, the caller ends that.
func (m machine) lendWithin(ctx context.Context, patience time.Duration, l sandbox.Lease) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, service.Conflict.Errorf("the sandbox did not answer within %s; try again", patience))
	defer cancel()
	return m.Lend(ctx, l)
}

// warm runs a first command, if the image has bash.
func (m machine) warm(ctx context.Context, patience time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_ = inside.Guest(func(ctx context.Context, r wire.Request) (wire.Conn, error) { return m.Guest(ctx, r) }).Warm(ctx)
}

// dismiss removes a machine that was never lent.
func (b *Backend) dismiss(m machine) {
	b.discard(m.Record().Name)
	_ = m.Close()
}
