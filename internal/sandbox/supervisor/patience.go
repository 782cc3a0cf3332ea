package supervisor

import (
	"context"
	"errors"
	"time"

	"github.com/jetable/jetable/internal/host/load"
	"github.com/jetable/jetable/internal/wire"
)

// patience is how long the guest has for each thing.
type patience struct {
	// These are of the guest's own time, which is counted in ticks. So it does not pass
	// while the computer sleeps or the machine is paused, and passes slowly on a busy computer.
	tick   time.Duration
	answer time.Duration // to answer a request
	// To answer a ping. A machine that is idle is not about to, and one that works may be overloaded.
	idleSilence, busySilence time.Duration

	// These are by the clock.
	pingEvery time.Duration
	task      time.Duration // to play its part in a task, once the sandbox is to end
	mark      time.Duration // to have left the share quiet, once it is frozen
	sync      time.Duration // to send its last writes
	powerOff  time.Duration // to shut down, if its disk is kept
	commit    time.Duration // to write out a disk that becomes an image
}

var usualPatience = patience{
	tick: time.Second, answer: 2 * time.Minute, idleSilence: 20 * time.Second, busySilence: 5 * time.Minute,
	pingEvery: 5 * time.Second, task: 5 * time.Second, mark: time.Minute, sync: 5 * time.Second, powerOff: time.Minute, commit: 10 * time.Minute,
}

var errNoAnswer = errors.New("the guest does not answer")

// outlasts reports whether the guest has had all of a limit before done is closed:
// of idle if its machine has nothing to do, of busy if it has, or of both in proportion.
func (in *instance) outlasts(done <-chan struct{}, idle, busy time.Duration) bool {
	tick, state := in.patience.tick, in.watch()
	for spent := 0.0; spent < 1; {
		select {
		case <-done:
			return false
		case <-time.After(tick):
		}
		switch now := state(); {
		case in.excused.Load():
			spent = 0
		case now == load.Idle:
			spent += tick.Seconds() / idle.Seconds()
		case now == load.Busy:
			spent += load.Share() * tick.Seconds() / busy.Seconds()
		}
	}
	return true
}

// patiently returns a context for one wait on the guest.
func (in *instance) patiently(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		if in.outlasts(ctx.Done(), in.patience.answer, in.patience.answer) {
			cancel(errNoAnswer)
		}
	}()
	return ctx, func() { cancel(nil) }
}

// ask makes a request, and returns its stream.
func (in *instance) ask(ctx context.Context, request wire.Request) (wire.Stream, error) {
	ctx, cancel := in.patiently(ctx)
	defer cancel()
	return in.machine.Guest.Open(ctx, request)
}

// call makes a request that has nothing after its reply.
func (in *instance) call(ctx context.Context, request wire.Request) error {
	ctx, cancel := in.patiently(ctx)
	defer cancel()
	return in.machine.Guest.Call(ctx, request)
}

const reasonSilent = "the sandbox stopped answering, and was ended: jetable-guest was killed or stopped in it, or its kernel hung or halted"

// endWhenSilent ends a sandbox whose guest is dead, though its wall still stands.
func (in *instance) endWhenSilent() {
	for guest := in.machine.Guest; ; {
		select {
		case <-guest.Done():
			return
		case <-time.After(in.patience.pingEvery):
		}
		if in.outlasts(guest.Ping(), in.patience.idleSilence, in.patience.busySilence) {
			in.requestStop(Stop{Code: StatusFailed, Reason: reasonSilent, Kill: true})
			return
		}
	}
}
