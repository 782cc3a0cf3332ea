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

	"golang.org/x/time/rate"

	"github.com/jetable/jetable/internal/share/lasting"
	"github.com/jetable/jetable/internal/wall/driver"
)

// A supervisor holds what lasts for as long as the process: the folder, the socket
// and the sandbox's command. The rest is an instance's, which a restore replaces.
type supervisor struct {
	// given is the Spec as it came. Each instance adjusts its own copy.
	given    Spec
	ctx      context.Context // ends when the process is told to, or is orphaned
	folder   *folder
	listener *net.UnixListener
	main     *session
	patience patience
	// startWall starts the guest, whose files go in dir, or are there already if again is set.
	startWall func(in *instance, ctx context.Context, dir string, again bool) (*driver.Running, error)
	*stopper
	turnTime *rate.Limiter
	// lasting is set by the first instance, and only the current one's share uses it.
	lasting *lasting.Tree

	// visitors are the clients that have a stream to the guest, and visits counts all there have been.
	visitors, visits atomic.Int64

	swapping sync.RWMutex
	current  *instance

	mu       sync.Mutex
	record   Record
	state    state
	stopping bool
	endTurn  func() // is called when the sandbox's command ends

	tasks    chan func() *Stop // done one at a time, by run; each may end the sandbox
	finished chan struct{}     // closed once ending is set
	ending   Ending
	stoppers sync.RWMutex // read-locked by each request that must be answered before the process ends
}

func newSupervisor(ctx context.Context, spec Spec, p patience) *supervisor {
	s := &supervisor{given: spec, ctx: ctx, tasks: make(chan func() *Stop), finished: make(chan struct{}), turnTime: newTurnTime()}
	s.patience, s.startWall, s.stopper = p, (*instance).startMachine, newStopper(ctx, p.task)
	s.main, s.current = &session{ended: s.commandEnded}, s.newInstance()
	return s
}

// open starts the sandbox.
func (s *supervisor) open() (err error) {
	spec := s.given
	if spec.Again {
		err = s.reclaim()
	} else {
		s.folder, err = claim(spec.Dirs, spec.Name)
	}
	if o := spec.Origin; err == nil && o != nil {
		s.current.origin, err = o, s.takeCradle(o)
	}
	if err == nil {
		err = s.current.start(spec.Again || spec.Origin != nil && spec.Origin.Warm)
	}
	if err == nil {
		s.listener, err = s.folder.listen()
	}
	if err != nil {
		return err
	}
	spec = s.given // with its own conversation
	r := spec.record()
	r.Started, r.Supervisor, r.Machine, r.Ports = time.Now(), os.Getpid(), s.current.machine.Pid(), s.record.Ports
	s.mu.Lock()
	s.record = r
	s.mu.Unlock()
	if spec.Again {
		s.current.carryOn()
	} else if spec.Origin != nil {
		s.current.setOut()
	}
	if err := s.update(func() {}); err != nil {
		return err
	}
	if spec.Keep && !spec.Again {
		if err := s.folder.keep(spec); err != nil {
			return fmt.Errorf("cannot store the sandbox: %w", err)
		}
	}
	go s.serve()
	return nil
}

// reclaim takes up a kept sandbox's folder.
func (s *supervisor) reclaim() (err error) {
	if s.folder, err = reopen(s.given.Dirs, s.given.Name); err != nil {
		return err
	}
	if s.state, err = s.folder.settledState(s.given); err != nil {
		s.folder.release()
		s.folder = nil
	}
	return err
}

// update changes the record or the state, and stores them.
func (s *supervisor) update(change func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	if s.stopping {
		return nil
	}
	return s.store()
}

// store is called with mu held.
func (s *supervisor) store() error {
	s.record.describe(s.state)
	return s.folder.store(s.record, s.state)
}

// instance waits for a restore that is under way.
func (s *supervisor) instance() (*instance, error) {
	s.swapping.RLock()
	defer s.swapping.RUnlock()
	if !s.current.started {
		return nil, errStopping
	}
	return s.current, nil
}

// orphaned ends the sandbox that its starter has left, unless it was meant to go on.
func (s *supervisor) orphaned(end func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.record.Detached {
		end()
	}
}

// do has run carry out a task, after those before it and before the sandbox ends.
func (s *supervisor) do(task func(*instance) (*Stop, error)) error {
	done := make(chan error, 1)
	select {
	case s.tasks <- func() *Stop {
		stop, err := task(s.current)
		done <- err
		return stop
	}:
		return <-done
	case <-s.finished:
		return errors.New("the sandbox has stopped")
	}
}

// run returns when the sandbox is to end.
func (s *supervisor) run() Stop {
	if limit := s.given.Timeout; limit > 0 {
		defer time.AfterFunc(limit, func() {
			s.requestStop(Stop{Code: StatusTimeout, Reason: fmt.Sprintf("the time limit of %s was reached", limit)})
		}).Stop()
	}
	for {
		select {
		case <-s.asked: // before any task that waits
			return s.stop
		default:
		}
		select {
		case <-s.asked:
		case task := <-s.tasks:
			if stop := task(); stop != nil {
				s.requestStop(*stop)
			}
		case <-s.lapse():
			s.requestStop(s.lapsed())
		case <-s.current.machine.Done():
			s.requestStop(s.current.machineEnded())
		case <-s.ctx.Done():
			s.requestStop(Stop{Code: StatusFailed, Reason: "jetable was killed", Kill: s.given.Lease != nil && s.given.Lease.Then.Kill})
		}
	}
}
