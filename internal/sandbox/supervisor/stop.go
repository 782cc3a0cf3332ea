package supervisor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/host/printable"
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
	var unsaved string
	var err error
	if in.machine != nil {
		unsaved, err = in.endMachine(stop)
	}
	if unsaved != "" {
		stop.Reason = strings.TrimPrefix(stop.Reason+"; "+unsaved, "; ")
	}
	s.ending = Ending{Code: stop.Code, Reason: stop.Reason, Unsaved: unsaved != ""}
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

// endMachine also returns what the user must know of the guest's last writes, if anything.
func (in *instance) endMachine(stop Stop) (unsaved string, err error) {
	defer in.machine.Kill()
	switch {
	case stop.Commit != nil:
		err = in.commit(*stop.Commit)
	case stop.Kill, in.still != nil:
	case in.spec.Keep:
		unsaved = in.lastWrites(in.patience.powerOff, in.shutDown)
	case stop.Reason != "": // a command that ends by itself has sent its writes already
		unsaved = in.lastWrites(in.patience.sync, func(ctx context.Context) error {
			return in.machine.Guest.Call(ctx, wire.Request{Sync: &wire.Sync{}})
		})
	}
	return unsaved, err
}

// lastWrites has the guest send them, and puts a failure in words. A guest that is dead or killed has none.
func (in *instance) lastWrites(limit time.Duration, send func(context.Context) error) string {
	ctx, cancel := context.WithTimeout(in.killed, limit)
	defer cancel()
	alive := in.machine.Guest.Ping()
	err := send(ctx)
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok {
		return "not all of the sandbox's last changes were saved: " + printable.Line(fmt.Sprintf("%.500s", refusal.Error()))
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) && closed(alive) {
		return "the sandbox did not send its last changes in time, so check the files that it was writing"
	}
	return ""
}

// shutDown lets a guest whose disk is kept put it in order, and returns how its last writes went.
func (in *instance) shutDown(ctx context.Context) error {
	stream, err := in.machine.Guest.Open(ctx, wire.Request{PowerOff: &wire.PowerOff{}})
	if err != nil {
		return err
	}
	in.excused.Store(true)
	context.AfterFunc(ctx, func() { _ = stream.Close() })
	reply, err := wire.Receive[wire.Reply](stream, wire.MaxReply)
	if err == nil && reply.Error != "" {
		err = &wire.Refusal{Reply: reply}
	} else if ctx.Err() == nil { // a machine without the guest program says nothing
		err = nil
	}
	select {
	case <-in.machine.Done():
	case <-ctx.Done():
	}
	return err
}

// killMachine ends a machine whose end is not the sandbox's, or not yet.
func (in *instance) killMachine() {
	if in.end(); in.machine != nil {
		in.machine.Kill()
		<-in.machine.Done()
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
