package console

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/wire"
)

// grace is how long a command has to end once jetable is told to, and a guest to answer after Ctrl-C.
const grace = 3 * time.Second

// A relay passes signals on to a command. The guest need not obey, so it gives up on a command that
// outlasts the grace, at a third interrupt in quick succession, or at Ctrl-C while the guest does not answer.
type relay struct {
	ctx    context.Context
	giveUp func(error)
	manner Manner
	// ping returns when the guest has answered.
	ping func()
	// sized is told of each new size before the command is.
	sized func(wire.Size)

	process          atomic.Pointer[sandbox.Process] // nil until the command has started
	resized          chan struct{}
	pinging, overdue atomic.Bool
}

func newRelay(ctx context.Context, giveUp func(error), manner Manner) *relay {
	return &relay{ctx: ctx, giveUp: giveUp, manner: manner, sized: func(wire.Size) {}, resized: make(chan struct{}, 1)}
}

// start takes on the command.
func (r *relay) start(process *sandbox.Process) {
	r.process.Store(process)
	go func() {
		for {
			select {
			case <-r.ctx.Done():
				return
			case <-r.resized:
				_ = process.Resize(r.ctx, size())
			}
		}
	}()
}

func (r *relay) run(signals <-chan os.Signal) {
	var interrupts []time.Time
	for {
		var s syscall.Signal
		select {
		case <-r.ctx.Done():
			return
		case received := <-signals:
			s = received.(syscall.Signal)
		}
		process := r.process.Load()
		switch {
		case s == syscall.SIGPIPE:
			continue
		case s == syscall.SIGWINCH:
			r.sized(size())
			select {
			case r.resized <- struct{}{}:
			default:
			}
			continue
		case r.manner == Visiting, r.manner == Leaving && s == syscall.SIGHUP:
			r.giveUp(ErrDetached)
			return
		case process == nil:
			r.giveUp(Signalled{s})
			return
		case s == syscall.SIGTERM || s == syscall.SIGHUP:
			time.AfterFunc(grace, func() { r.giveUp(Signalled{s}) })
		default:
			if interrupts = append(interrupts, time.Now()); r.overdue.Load() || len(interrupts) >= 3 && time.Since(interrupts[len(interrupts)-3]) < grace {
				r.giveUp(Signalled{s})
			}
			r.checkGuest()
		}
		go func() { _ = process.Signal(r.ctx, s) }()
	}
}

// typedInterrupt takes Ctrl-C on a raw terminal. That is only a byte to the guest, and a program may want many.
func (r *relay) typedInterrupt() {
	if r.overdue.Load() || r.process.Load() == nil && r.manner != Visiting {
		r.abandon()
	} else {
		r.checkGuest()
	}
}

// leave takes ErrDetached or ErrGiveUp.
func (r *relay) leave(how error) {
	if errors.Is(how, ErrDetached) {
		r.giveUp(how)
	} else {
		r.abandon()
	}
}

// abandon gives up at the user's wish.
func (r *relay) abandon() {
	if r.manner == Visiting {
		r.giveUp(ErrDetached)
	} else {
		r.giveUp(Signalled{syscall.SIGINT})
	}
}

// checkGuest tells the user if the guest is slow to answer. It may only be busy, so the choice is theirs.
func (r *relay) checkGuest() {
	if r.pinging.Swap(true) {
		return
	}
	answered := make(chan struct{})
	go func() {
		r.ping()
		close(answered)
	}()
	go func() {
		defer r.pinging.Store(false)
		select {
		case <-answered:
		case <-time.After(grace):
			r.overdue.Store(true)
			fmt.Fprint(os.Stderr, "\r\njetable: the sandbox does not answer; Ctrl-C again gives up on it\r\n")
			<-answered
			r.overdue.Store(false)
		}
	}()
}
