package supervisor

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/wall/driver"
)

const (
	// throttleLasts is how long a throttle holds unless it is renewed, so that a server which dies leaves no guest held back.
	throttleLasts = 5 * time.Second
	// A throttled machine runs once in each throttlePeriod, or less often if it would run for less than leastRun.
	throttlePeriod = 100 * time.Millisecond
	leastRun       = 2 * time.Millisecond
	// LeastShare is the least of the time that a throttle leaves a machine.
	LeastShare = 0.005
)

// A throttle stops and continues a machine's process. Unlike a control group or a priority, that needs no right, on any system.
type throttle struct {
	mu      sync.Mutex
	share   float64
	until   time.Time
	cycling bool
}

// holdBack lets the machine run for only a share of the time.
func (in *instance) holdBack(share float64) error {
	if _, whole := in.machine.Process.(driver.Watcher); !whole {
		return errors.New("only a virtual machine can be held back")
	}
	t := &in.throttle
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.share, t.until = max(share, LeastShare), time.Now().Add(throttleLasts); t.cycling || share >= 1 {
		return nil
	}
	process, err := os.FindProcess(in.machine.Pid())
	if err == nil {
		t.cycling = true
		go in.cycle(process)
	}
	return err
}

// next returns how long the machine is to run and then to stand, unless it is free.
func (t *throttle) next() (run, stand time.Duration, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cycling = t.share < 1 && time.Now().Before(t.until)
	run = max(time.Duration(t.share*float64(throttlePeriod)), leastRun)
	return run, time.Duration(float64(run) * (1 - t.share) / t.share), t.cycling
}

func (in *instance) cycle(process *os.Process) {
	defer func() { _ = process.Release() }()
	lives := func(d time.Duration) bool {
		select {
		case <-in.machine.Done():
			return false
		case <-time.After(d):
			return true
		}
	}
	for {
		run, stand, ok := in.throttle.next()
		if !ok || !lives(run) {
			return
		}
		if in.excused.Load() { // it is being saved, which should not take longer
			continue
		}
		if process.Signal(syscall.SIGSTOP) != nil || !lives(stand) {
			return
		}
		_ = process.Signal(syscall.SIGCONT)
	}
}
