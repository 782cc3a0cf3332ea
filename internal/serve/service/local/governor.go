package local

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/hostmem"
	"github.com/jetable/jetable/internal/host/load"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/settings"
)

// A governor measures the machines from outside, several times a second, and carries out what a scene's
// verdict says. Its mu is taken after an entry's turn, and the Backend's mu is not taken with it.
type governor struct {
	capacity service.Use

	mu sync.Mutex
	// rules is nil until Govern.
	rules   service.Rules
	gauges  map[string]*gauge
	folders map[string]*folder
	// shelved is the disk of each tenant's uploads and builds' records.
	shelved map[string]int64
	latest  verdict
	work    map[string]*workload
	// gaveWay is when the machines that are held back last stood aside.
	gaveWay time.Time
}

// A gauge follows one run of a machine.
type gauge struct {
	machineState
	meter *load.Meter
	used  time.Duration
	at    time.Time
	// roomy is the size of its folder when its owner last had room. ran says that it has run since that was measured.
	roomy int64
	ran   bool
	// evicted is when it was told to pause, and evictedWith its memory then.
	evicted     time.Time
	evictedWith int64
}

func (b *Backend) isMeasured() bool { return b.config.Settings.Isolation.Has(settings.Saves) }

func (b *Backend) openGovernor() {
	g := &b.governor
	g.gauges, g.work = map[string]*gauge{}, map[string]*workload{}
	if b.isMeasured() {
		g.capacity = service.Use{CPUs: float64(runtime.GOMAXPROCS(0)), Memory: hostmem.Read().Total, Disk: disk.Size(b.host.Dirs.State)}
	}
}

// Capacity implements service.Governor.
func (b *Backend) Capacity() service.Use { return b.governor.capacity }

// The reserves are what guests must leave of the host.
func (g *governor) memoryReserve() int64 { return max(256<<20, g.capacity.Memory/16) }
func (g *governor) diskReserve() int64   { return service.DiskReserve(g.capacity.Disk) }

// Govern implements service.Governor.
func (b *Backend) Govern(rules service.Rules) {
	if !b.isMeasured() {
		if rules.Shared() {
			b.config.Log.Warn("only virtual machines are measured; behind this wall one tenant's sandboxes can starve another's")
		}
		return
	}
	b.governor.mu.Lock()
	b.governor.rules = rules
	b.governor.mu.Unlock()
	b.every(load.MeterPeriod, b.govern)
	b.every(shelfPeriod, func() { b.measureShelves(rules) })
}

func (b *Backend) every(period time.Duration, do func()) {
	b.background(func() {
		for ticks := time.Tick(period); ; {
			select {
			case <-ticks:
				do()
			case <-b.life.Done():
				return
			}
		}
	})
}

const (
	// A machine that runs has its folder measured once in writingPeriod.
	writingPeriod = 500 * time.Millisecond
	// spurt is the growth between two readings that counts as growing.
	spurt = 4 << 20
	// A machine that is to pause loses its memory instead if it takes longer than evictPatience, or grows by evictSlack.
	evictPatience = 5 * time.Minute
	evictSlack    = 512 << 20
)

func (b *Backend) govern() {
	b.endEvicted()
	g, all := &b.governor, b.holders()
	s := scene{cpus: g.capacity.CPUs, tenants: map[string]tenantState{}, diskShort: g.diskReserve() - disk.Free(b.host.Dirs.State)}
	if free := hostmem.Read().Free; free > 0 {
		s.memoryShort = g.memoryReserve() - free
	}
	g.mu.Lock()
	b.readGauges(all)
	disks := b.measureDisks(all, 10)
	for _, h := range all {
		t, known := s.tenants[h.owner]
		if !known {
			t = tenantState{limit: g.rules.LimitsOf(h.owner).Use, disk: g.shelved[h.owner], working: g.workloadOf(h.owner).working}
		}
		t.disk += disks[h.id]
		s.tenants[h.owner] = t
	}
	for id, m := range g.gauges {
		if size := g.folders[id].size(); m.roomy == 0 || !g.latest.full[m.owner] {
			m.roomy, m.written = size, 0
		} else {
			m.written = size - m.roomy
		}
		s.machines = append(s.machines, m.machineState)
	}
	g.latest = s.judge()
	var orders []func()
	for _, m := range g.gauges {
		orders = append(orders, b.ordersFor(m, s.diskShort > 0)...)
	}
	g.mu.Unlock()
	for _, order := range orders {
		b.background(order)
	}
}

// readGauges needs g.mu.
func (b *Backend) readGauges(all []holder) {
	g, gauges := &b.governor, map[string]*gauge{}
	for _, h := range all {
		if !h.running {
			continue
		}
		m := g.gauges[h.id]
		if m == nil || m.memory == 0 { // which is a process that has gone
			s, err := b.host.Get(h.id)
			if err != nil {
				continue
			}
			m = &gauge{machineState: machineState{id: h.id, owner: h.owner, share: 1}, meter: load.NewMeter(s.Record().Machine, s.Record().Supervisor)}
		}
		now := m.meter.Read()
		if !m.at.IsZero() {
			m.cpus, m.growing = max(0, (now.Processor-m.used).Seconds())/time.Since(m.at).Seconds(), now.Memory > m.memory+spurt
		}
		m.ran = m.ran || now.Processor != m.used
		if f := g.folders[h.id]; f != nil && m.ran && time.Since(f.at) > writingPeriod {
			f.at, m.ran = time.Time{}, false
		}
		m.used, m.memory, m.at, gauges[h.id] = now.Processor, now.Memory, time.Now(), m
	}
	g.gauges = gauges
}

// ordersFor returns what the latest verdict has done to a machine. It needs g.mu.
func (b *Backend) ordersFor(m *gauge, diskShort bool) (orders []func()) {
	v, machine := b.governor.latest, b.host.Named(m.id)
	// A reading is coarse, so a machine gets its time back by steps.
	share := max(min(v.shares[m.id], 2*m.share), sandbox.LeastShare)
	if aside := m.share < 1 && time.Since(b.governor.gaveWay) < wayLasts; !aside && (share < 1 || m.share < 1) {
		m.share, orders = share, append(orders, b.throttle(m.id, share))
	}
	if why := v.evict[m.id]; why != "" {
		m.leaving, m.evicted, m.evictedWith = true, time.Now(), m.memory
		orders = append(orders, func() { b.evict(m.id, why, !diskShort) })
	} else if m.leaving && (time.Since(m.evicted) > evictPatience || m.memory > m.evictedWith+evictSlack) {
		m.evicted, m.evictedWith = time.Now(), m.memory
		orders = append(orders, func() { _, _ = sandbox.Halt(b.life, machine, sandbox.Stop{Kill: true}) })
	}
	return orders
}

func (b *Backend) throttle(id string, share float64) func() {
	return func() {
		ctx, cancel := context.WithTimeout(b.life, time.Second)
		defer cancel()
		_ = b.host.Named(id).Throttle(ctx, share) // it may have ended
	}
}

// Machines stand aside for about wayLasts, at most once in wayPeriod. Their shares then grow, and make up for it.
const (
	wayLasts  = 200 * time.Millisecond
	wayPeriod = 2 * time.Second
)

// giveWay lets a tenant that is within its share go before those that are past theirs, sooner than the next verdict could.
func (b *Backend) giveWay(owner string) {
	g := &b.governor
	var orders []func()
	g.mu.Lock()
	if !g.latest.held[owner] && time.Since(g.gaveWay) > wayPeriod {
		for _, m := range g.gauges {
			if m.share < 1 && m.owner != owner {
				g.gaveWay, orders = time.Now(), append(orders, b.throttle(m.id, sandbox.LeastShare))
			}
		}
	}
	g.mu.Unlock()
	for _, order := range orders {
		b.background(order)
	}
}

// memoryOf returns what a sandbox that runs has in use, or 0 if that is not known.
func (b *Backend) memoryOf(id string) int64 {
	b.governor.mu.Lock()
	defer b.governor.mu.Unlock()
	if m := b.governor.gauges[id]; m != nil {
		return m.memory
	}
	return 0
}

// evict pauses a sandbox unasked. If its memory cannot be saved, it keeps only its disk.
func (b *Backend) evict(id, why string, save bool) {
	e, err := b.acquire(b.life, id)
	if err != nil {
		return
	}
	defer e.release()
	for _, how := range []sandbox.Stop{{Save: save, Kill: !save}, {Kill: true}} {
		if e.record.State == service.Running && b.life.Err() == nil {
			b.config.Log.Warn("pausing a sandbox", "sandbox", id, "tenant", e.record.Owner, "because", why, "keeps_memory", how.Save)
			how.Code, how.Reason = sandbox.StatusStopped, "the sandbox was paused because "+why
			_, _ = b.pause(b.life, e, how, why)
		}
	}
}

// endEvicted carries out the deadlines of the sandboxes that were never to be kept.
func (b *Backend) endEvicted() {
	var due []string
	b.mu.Lock()
	for id, e := range b.sandboxes {
		if isSpent(e.record.Sandbox) && len(e.turn) == 0 {
			due = append(due, id)
		}
	}
	b.mu.Unlock()
	for _, id := range due {
		b.background(func() { _, _ = b.Get(b.life, id) })
	}
}
