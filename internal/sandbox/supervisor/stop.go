package supervisor

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/wire"
)

var errStopping = errors.New("the sandbox is stopping")

// A stopper takes requests to end. It needs no lock and no turn in run, so nothing can hold one up.
type stopper struct {
	first sync.Once
	stop  Stop          // the first request, which says how the sandbox ended
	asked chan struct{} // closed once stop is set
	grace time.Duration

	// interrupted ends the tasks' waits for the guest, and killed ends the machine.
	interrupted, killed context.Context
	interrupt, kill     func()
}

func newStopper(process context.Context, grace time.Duration) *stopper {
	interrupted, interrupt := context.WithCancelCause(process)
	s := &stopper{asked: make(chan struct{}), grace: grace, interrupted: interrupted, interrupt: func() { interrupt(errStopping) }}
	s.killed, s.kill = context.WithCancel(context.Background())
	return s
}

// requestStop never blocks. A later request counts only if it kills.
func (s *stopper) requestStop(stop Stop) {
	s.first.Do(func() {
		s.stop = stop
		close(s.asked)
		time.AfterFunc(s.grace, s.interrupt)
	})
	if stop.Kill {
		s.interrupt()
		s.kill()
	}
}

// finish takes down whatever open has set up.
func (s *supervisor) finish(stop Stop) {
	in := s.current
	s.mu.Lock()
	s.stopping = true
	s.mu.Unlock()
	stop = in.explain(stop)
	s.ending = Ending{Code: stop.Code, Reason: stop.Reason}
	var err error
	if in.machine != nil {
		err = in.endMachine(stop)
	}
	s.main.close()
	err = errors.Join(err, in.closeParts(&event.Exit{Code: stop.Code, Reason: stop.Reason}))
	if s.listener != nil {
		_ = s.listener.Close()
	}
	switch {
	case s.folder == nil:
	case !s.folder.isKept():
		s.folder.remove()
	default:
		if in.machine != nil {
			<-in.machine.Done() // the disk is not the next holder's until then
		}
		if s.listener != nil { // it has run
			s.mu.Lock()
			s.record.Stopped, s.record.Ending = time.Now(), &Ending{Code: stop.Code, Reason: stop.Reason}
			err = errors.Join(err, s.store())
			s.mu.Unlock()
		}
		s.folder.release()
	}
	if err != nil {
		s.ending.Error = err.Error()
	}
	close(s.finished)
}

func (in *instance) endMachine(stop Stop) error {
	defer in.machine.Kill()
	switch {
	case stop.Commit != nil:
		return in.commit(*stop.Commit)
	case stop.Kill, in.still != nil:
	case in.spec.Keep:
		in.shutDown()
	case stop.Reason != "": // a command that ends by itself has sent its writes already
		ctx, cancel := context.WithTimeout(in.killed, in.patience.sync)
		defer cancel()
		_ = in.machine.Guest.Call(ctx, wire.Request{Sync: &wire.Sync{}})
	}
	return nil
}

// shutDown lets a guest whose disk is kept put it in order.
func (in *instance) shutDown() {
	ctx, cancel := context.WithTimeout(in.killed, in.patience.powerOff)
	defer cancel()
	if in.machine.Guest.Call(ctx, wire.Request{PowerOff: &wire.PowerOff{}}) == nil {
		in.excused.Store(true)
		select {
		case <-in.machine.Done():
		case <-ctx.Done():
		}
	}
}

// killMachine ends a machine whose end is not the sandbox's, or not yet.
func (in *instance) killMachine() {
	if in.end(); in.machine != nil {
		in.machine.Kill()
		<-in.machine.Done()
	}
}
