package local

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/service"
)

const (
	// refillPause leaves the processors to the first command of the sandbox that was just taken.
	refillPause = 500 * time.Millisecond
	// checkPeriod is how often the pool is checked, and how long it waits after a failure.
	checkPeriod  = 10 * time.Second
	warmPatience = 5 * time.Minute
)

// A pool holds sandboxes that have started, and that no client has ever had.
type pool struct {
	taken chan struct{}
	// failure is why the latest could not start.
	failure atomic.Pointer[error]

	mu     sync.Mutex
	spares []spare
}

type spare struct {
	machine
	imageID string
}

// Spares returns how many sandboxes wait in the pool.
func (b *Backend) Spares() int {
	b.pool.mu.Lock()
	defer b.pool.mu.Unlock()
	return len(b.pool.spares)
}

func (b *Backend) startPool() {
	b.pool.taken, b.standbys.of = make(chan struct{}, 1), map[string]*standby{}
	b.background(func() {
		defer b.removeSpares(func(spare) bool { return true })
		for b.life.Err() == nil {
			b.fillPool()
			select {
			case <-b.pool.taken:
				select {
				case <-time.After(refillPause):
				case <-b.life.Done():
				}
			case <-time.After(checkPeriod):
			case <-b.life.Done():
			}
		}
	})
}

// isFresh reports whether a spare still runs, and is of the image's current version.
func (b *Backend) isFresh(s spare) bool {
	return s.imageID == b.imageID(b.config.Settings.Image) && s.State() == sandbox.Running
}

func (b *Backend) fillPool() {
	b.removeSpares(func(s spare) bool { return !b.isFresh(s) })
	for b.Spares() < b.config.Pool && b.life.Err() == nil && b.checkRoom(0) == nil {
		s, err := b.startSpare()
		if err != nil {
			if b.life.Err() == nil {
				b.pool.failure.Store(&err)
				b.config.Log.Error("cannot fill the pool", "error", err)
			}
			return
		}
		b.pool.failure.Store(nil)
		b.pool.mu.Lock()
		b.pool.spares = append(b.pool.spares, s)
		b.pool.mu.Unlock()
	}
}

func (b *Backend) startSpare() (s spare, err error) {
	s.imageID = b.imageID(b.config.Settings.Image)
	plan, err := b.plan(b.life, b.config.Settings.Image)
	if err != nil {
		return s, err
	}
	plan.Spec.Name = service.NewID()
	if s.machine, err = b.start(b.life, plan); err != nil {
		return s, err
	}
	s.warm(b.life, warmPatience)
	return s, nil
}

func (b *Backend) removeSpares(unwanted func(spare) bool) {
	var removed []spare
	b.pool.mu.Lock()
	b.pool.spares = slices.DeleteFunc(b.pool.spares, func(s spare) bool {
		if !unwanted(s) {
			return false
		}
		removed = append(removed, s)
		return true
	})
	b.pool.mu.Unlock()
	for _, s := range removed {
		b.dismiss(s.machine)
	}
}

// takeSpare leaves the pool as it is if n is beyond the server's policy, or it has no more than leave.
func (b *Backend) takeSpare(n service.Network, leave int) (_ machine, ok bool, err error) {
	b.pool.mu.Lock()
	defer b.pool.mu.Unlock()
	select {
	case b.pool.taken <- struct{}{}:
	default:
	}
	i := slices.IndexFunc(b.pool.spares, b.isFresh)
	if i < 0 || len(b.pool.spares) <= leave {
		return machine{}, false, nil
	}
	s := b.pool.spares[i]
	if err := checkCeiling(n, s.policy); err != nil {
		return machine{}, false, err
	}
	b.pool.spares = slices.Delete(b.pool.spares, i, i+1)
	return s.machine, true, nil
}
