package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jetable/jetable/internal/host/event"
)

// A keeper holds what lasts for as long as the process: the folder, the socket
// and the sandbox's command. The rest is a supervisor's, which a restore replaces.
//
// Locks are taken in this order: swapping, mu, then those of main.
type keeper struct {
	// given is the Spec as it came. Each supervisor adjusts its own copy.
	given    Spec
	ctx      context.Context // ends when the process is told to, or is orphaned
	folder   *folder
	listener *net.UnixListener
	main     *session

	// visitors are the clients that have a stream to the guest, and visits counts all there have been.
	visitors, visits atomic.Int64

	swapping sync.RWMutex
	current  *supervisor

	mu       sync.Mutex
	record   Record
	state    state
	stopping bool

	tasks    chan func() *Stop // done one at a time, by run; each may end the sandbox
	stops    chan Stop         // the first request to end
	finished chan struct{}     // closed once ending is set
	ending   Ending
	stoppers sync.RWMutex // read-locked by each request that must be answered before the process ends
}

func newKeeper(ctx context.Context, spec Spec) *keeper {
	k := &keeper{given: spec, ctx: ctx, tasks: make(chan func() *Stop), stops: make(chan Stop, 1), finished: make(chan struct{})}
	k.main, k.current = &session{ended: k.commandEnded}, k.newSupervisor()
	return k
}

// open starts the sandbox.
func (k *keeper) open() (err error) {
	spec := k.given
	if spec.Again {
		err = k.reclaim()
	} else {
		k.folder, err = claim(spec.Dirs, spec.Name)
	}
	if err == nil {
		err = k.current.start(spec.Again)
	}
	if err == nil {
		k.listener, err = k.folder.listen()
	}
	if err != nil {
		return err
	}
	r := spec.record()
	r.Started, r.Supervisor, r.Machine, r.Ports = time.Now(), os.Getpid(), k.current.machine.Pid(), k.record.Ports
	k.mu.Lock()
	k.record = r
	k.mu.Unlock()
	if spec.Again {
		k.current.carryOn()
	}
	if err := k.update(func() {}); err != nil {
		return err
	}
	if spec.Keep && !spec.Again {
		if err := k.folder.keep(spec); err != nil {
			return fmt.Errorf("cannot store the sandbox: %w", err)
		}
	}
	go k.serve()
	return nil
}

// reclaim takes up a kept sandbox's folder.
func (k *keeper) reclaim() (err error) {
	if k.folder, err = reopen(k.given.Dirs, k.given.Name); err != nil {
		return err
	}
	if k.state, err = k.folder.settledState(k.given); err != nil {
		k.folder.release()
		k.folder = nil
	}
	return err
}

// update changes the record or the state, and stores them.
func (k *keeper) update(change func()) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	change()
	if k.stopping {
		return nil
	}
	return k.store()
}

// store is called with mu held.
func (k *keeper) store() error {
	k.record.describe(k.state)
	return k.folder.store(k.record, k.state)
}

// supervisor waits for a restore that is under way.
func (k *keeper) supervisor() *supervisor {
	k.swapping.RLock()
	defer k.swapping.RUnlock()
	return k.current
}

func (k *keeper) requestStop(stop Stop) {
	select {
	case k.stops <- stop:
	default:
	}
}

// orphaned ends the sandbox that its starter has left, unless it was meant to go on.
func (k *keeper) orphaned(end func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.record.Detached {
		end()
	}
}

// do has run carry out a task, after those before it and before the sandbox ends.
func (k *keeper) do(task func(*supervisor) (*Stop, error)) error {
	done := make(chan error, 1)
	select {
	case k.tasks <- func() *Stop {
		stop, err := task(k.current)
		done <- err
		return stop
	}:
		return <-done
	case <-k.finished:
		return errors.New("the sandbox has stopped")
	}
}

// run returns when the sandbox is to end.
func (k *keeper) run() Stop {
	var timeout <-chan time.Time
	if k.given.Timeout > 0 {
		timeout = time.After(k.given.Timeout)
	}
	for {
		select {
		case task := <-k.tasks:
			if stop := task(); stop != nil {
				return *stop
			}
		case stop := <-k.stops:
			return stop
		case <-timeout:
			return Stop{Code: StatusTimeout, Reason: fmt.Sprintf("the time limit of %s was reached", k.given.Timeout)}
		case <-k.lapse():
			return k.lapsed()
		case <-k.current.machine.Done():
			return k.current.machineEnded()
		case <-k.ctx.Done():
			return Stop{Code: StatusFailed, Reason: "jetable was killed", Kill: k.given.Lease != nil && k.given.Lease.Then.Kill}
		}
	}
}

// finish takes down whatever open has set up.
func (k *keeper) finish(stop Stop) {
	s := k.current
	k.mu.Lock()
	k.stopping = true
	k.mu.Unlock()
	stop = s.explain(stop)
	k.ending = Ending{Code: stop.Code, Reason: stop.Reason}
	var err error
	if s.machine != nil {
		err = s.endMachine(stop)
	}
	k.main.close()
	err = errors.Join(err, s.closeParts(&event.Exit{Code: stop.Code, Reason: stop.Reason}))
	if k.listener != nil {
		_ = k.listener.Close()
	}
	switch {
	case k.folder == nil:
	case !k.folder.isKept():
		k.folder.remove()
	default:
		if s.machine != nil {
			<-s.machine.Done() // the disk is not the next holder's until then
		}
		if k.listener != nil { // it has run
			k.mu.Lock()
			k.record.Stopped, k.record.Ending = time.Now(), &Ending{Code: stop.Code, Reason: stop.Reason}
			err = errors.Join(err, k.store())
			k.mu.Unlock()
		}
		k.folder.release()
	}
	if err != nil {
		k.ending.Error = err.Error()
	}
	close(k.finished)
}
