package supervisor

import (
	"context"
	"io"
	"time"

	"golang.org/x/time/rate"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/wire"
)

// Any program in the guest can send hints, true or not. They are taken one at a time, and wait
// when they come too fast. All that a false one can do is divide the same writes among other turns.
const (
	// maxMarks is how many beginnings and ends an instance takes. Later ones are only counted.
	maxMarks = 10_000
	// A command costs 1, and a beginning or an end markCost.
	hintRate, hintBurst, markCost = 50, 2000, 10
)

// An agent has this long, of the guest's own time, to store its conversation once its turn has ended.
const storingIdle, storingBusy = time.Second, 2 * time.Second

// A listener takes the hints of an instance's guest.
type listener struct {
	*instance
	pace        *rate.Limiter
	marks       int // how many more it takes
	stopWaiting func()
}

// takeHints serves the agent's hooks, if there is an agent, until the instance has ended.
func (in *instance) takeHints() {
	if !in.takesHints() {
		return
	}
	l := &listener{instance: in, pace: rate.NewLimiter(hintRate, hintBurst), marks: maxMarks, stopWaiting: func() {}}
	in.acceptEach(wire.TurnSocket, l.serve)
}

func (in *instance) takesHints() bool { return in.receipt != nil && in.spec.Agent != "" }

// serve answers a hook, which waits until its stream is closed.
func (l *listener) serve(stream wire.Stream) {
	defer stream.Close()
	ctx, cancel := l.patiently(l.life)
	stop := context.AfterFunc(ctx, func() { _ = stream.Close() })
	hint, err := wire.Receive[wire.Hint](stream, wire.MaxReply)
	stop()
	cancel()
	cost := 1
	if hint.Step != wire.StepRun && hint.Step != wire.StepRan {
		cost = markCost
	}
	answer := ""
	switch {
	case l.pace.WaitN(l.life, cost) != nil || err != nil:
	case hint.Step == wire.StepRan:
		answer = l.advice.take()
	case hint.Step == wire.StepOpen:
		answer = l.offerLink(hint.Text)
	default:
		l.take(hint)
	}
	if answer != "" {
		_, _ = io.WriteString(stream, answer) // it fits the stream's window, and so waits for nobody
	}
}

func (l *listener) take(hint wire.Hint) {
	number, stage := l.agentsTurn()
	switch {
	case hint.Step == wire.StepRun:
		l.events.Record(event.Event{Shell: &event.Shell{Turn: number, Command: hint.Text}})
	case stage == trying, hint.Step != wire.StepBegin && hint.Step != wire.StepEnd:
	case l.marks == 0:
		l.receipt.Omit("turn")
	case hint.Step == wire.StepBegin:
		l.marks--
		l.stopWaiting()
		l.beginPrompt(hint.Text, prompted)
	default:
		l.marks--
		l.stopWaiting()
		l.finishPrompt()
	}
}

// finishPrompt ends the agent's turn. One that has ended ends again, since another hook may have sent the agent back to work.
func (l *listener) finishPrompt() {
	number := 0
	l.atMark(func(mark journal.Mark) {
		if t := &l.turns; t.stage == prompted || t.stage == over && t.agents > 0 && t.agents == t.last {
			number, t.stage = t.agents, storing
			l.recordEnd(mark, number)
		}
	})
	if number == 0 {
		return
	}
	l.turnEnded(number)
	ctx, cancel := context.WithCancel(l.life)
	l.stopWaiting = cancel
	go func() {
		if l.outlasts(ctx.Done(), storingIdle, storingBusy) {
			l.settle()
		}
	}()
}
