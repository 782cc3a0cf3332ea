package local

import (
	"context"
	"math"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/hostmem"
	"github.com/jetable/jetable/internal/serve/service"
)

// A workload is the starts, pauses and copies that a tenant asks for. They take the host's processors outside any machine.
type workload struct {
	working int
	// done is closed, and replaced, when one ends.
	done chan struct{}
	// creates counts the recent ones, each for less as it ages, as of the time at.
	creates float64
	at      time.Time
}

// workloadOf needs g.mu.
func (g *governor) workloadOf(owner string) *workload {
	if g.work[owner] == nil {
		g.work[owner] = &workload{done: make(chan struct{})}
	}
	return g.work[owner]
}

// work waits for a tenant's turn: it has one at a time for each processor that it may use. It comes before any entry's turn.
func (b *Backend) work(ctx context.Context, owner string) (done func(), err error) {
	g := &b.governor
	g.mu.Lock()
	defer g.mu.Unlock()
	w := g.workloadOf(owner)
	for g.rules != nil {
		if limit := g.rules.LimitsOf(owner).CPUs; limit == 0 || float64(w.working) < limit {
			break
		}
		next := w.done
		g.mu.Unlock()
		select {
		case <-next:
		case <-ctx.Done():
		}
		if g.mu.Lock(); ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
	w.working++
	began := time.Now()
	end := func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		close(w.done)
		w.working, w.done = w.working-1, make(chan struct{})
	}
	return func() {
		g.mu.Lock()
		held := g.latest.held[owner]
		if g.mu.Unlock(); held { // its machines have the other half of the turn's processor
			time.AfterFunc(min(time.Since(began), maxRest), end)
		} else {
			end()
		}
	}, nil
}

const maxRest = 2 * time.Second

// workOn is work for the owner of a sandbox.
func (b *Backend) workOn(ctx context.Context, id string) (done func(), err error) {
	s, err := b.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	return b.work(ctx, s.Owner)
}

// sparesToLeave counts a create, and returns how many of the pool its tenant must leave for the others. One that creates more
// than they do leaves the last. One that is past its processors leaves all, since filling the pool would be work on top.
func (b *Backend) sparesToLeave(owner string) int {
	const fading, few = 30 * time.Second, 4
	g := &b.governor
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.rules == nil || !g.rules.Shared() {
		return 0
	}
	own, sum, creators := g.workloadOf(owner), 0.0, 0.0
	for _, w := range g.work {
		if w.creates, w.at = w.creates*math.Exp(-time.Since(w.at).Seconds()/fading.Seconds()), time.Now(); w == own {
			w.creates++
		}
		if w.creates > 0.1 {
			sum, creators = sum+w.creates, creators+1
		}
	}
	switch {
	case g.latest.held[owner]:
		return math.MaxInt
	case own.creates > few && own.creates >= sum/creators:
		return 1
	}
	return 0
}

// checkRoom refuses a start, with this much saved memory, that the host has no room for now.
func (b *Backend) checkRoom(saved int64) error {
	g, memory := &b.governor, hostmem.Read()
	g.mu.Lock()
	governed, starting := g.rules != nil, int64(0)
	for _, w := range g.work {
		starting += int64(w.working)
	}
	g.mu.Unlock()
	switch {
	case memory.Check(0, 0) != nil, governed && memory.Free > 0 && memory.Free < g.memoryReserve()+saved+max(1, starting)*startingMemory:
		return service.OverQuota.Errorf("this server has no memory free for another sandbox; try again when one has ended")
	case governed:
		return b.checkDisk()
	}
	return nil
}

func (b *Backend) checkDisk() error {
	if disk.Free(b.host.Dirs.State) < b.governor.diskReserve() {
		return service.OverQuota.Errorf("this server's disk is nearly full; remove some paused sandboxes or snapshots, or try again later")
	}
	return nil
}
