package supervisor

import (
	"bytes"
	"context"
	"testing"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wire"
)

// newListener has a receipt and no machine, and takes that many marks.
func newListener(t *testing.T, marks int) *listener {
	r := newRig(t, false)
	r.patience.tick = never
	ctx, cancel := context.WithCancel(t.Context())
	in := newSupervisor(ctx, r.spec, r.patience).current
	_, machine, err := startFake(t.TempDir(), false)
	r.must(err)
	machine.Process = struct{ driver.Process }{machine.Process} // which takes no snapshot
	in.machine = machine
	r.must(in.openReceipt())
	r.must(in.openShare())
	r.must(in.openGateway())
	t.Cleanup(func() {
		cancel()
		machine.Kill()
		r.must(in.closeParts(nil))
	})
	return &listener{instance: in, marks: marks, stopWaiting: func() {}}
}

func (l *listener) told(t *testing.T) []receipt.Turn {
	turns, err := l.receipt.Receipt().Turns()
	if err != nil {
		t.Fatal(err)
	}
	return turns
}

func TestATurnEndsAgainOnceItsConversationIsStored(t *testing.T) {
	l := newListener(t, 10)
	l.take(wire.Hint{Step: wire.StepBegin})
	l.take(wire.Hint{Step: wire.StepEnd})
	atHook := l.told(t)[1].End
	l.settle()
	stored := l.told(t)[1].End
	l.settle()
	l.take(wire.Hint{Step: wire.StepBegin})
	if turns := l.told(t); stored <= atHook || turns[1].End != stored || turns[2].Spans[0].From <= stored {
		t.Errorf("it ended at %d, then at %d, and is %+v", atHook, stored, turns)
	}
}

func TestATryIsOneTurnWhateverTheAgentSays(t *testing.T) {
	l := newListener(t, 10)
	_, end := l.beginExec(wire.Exec{Args: []string{"agent"}, Try: "Do it."})
	for _, step := range []wire.Step{wire.StepBegin, wire.StepEnd, wire.StepBegin, wire.StepRun} {
		l.take(wire.Hint{Step: step, Text: "text"})
	}
	end()
	if turns := l.told(t); len(turns) != 2 || turns[1].Prompt != "Do it." || len(turns[1].Commands) != 1 {
		t.Errorf("%+v", turns)
	}
}

func TestMarksPastTheLimitAreCounted(t *testing.T) {
	l := newListener(t, 6)
	for range 10 {
		l.take(wire.Hint{Step: wire.StepBegin})
		l.take(wire.Hint{Step: wire.StepEnd})
	}
	number, _ := l.beginExec(wire.Exec{Args: []string{"the user's own"}})
	if report, err := l.receipt.Receipt().Activity(); err != nil || number != 4 || report.Omitted["turn"] != 14 {
		t.Errorf("the next turn is %d, in %+v: %v", number, report, err)
	}
}

func FuzzHints(f *testing.F) {
	var seed bytes.Buffer
	for _, step := range []wire.Step{wire.StepEnd, wire.StepBegin, wire.StepRun, wire.StepEnd, wire.StepEnd, "other"} {
		_ = wire.Send(&seed, wire.Hint{Step: step, Text: "\xff\x1b"})
	}
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		l := newListener(t, 8)
		for in := bytes.NewReader(data); in.Len() > 0; {
			if hint, err := wire.Receive[wire.Hint](in, wire.MaxReply); err == nil {
				l.take(hint)
			}
		}
		if turns := l.told(t); len(turns) != l.turns.last+1 || len(turns) > 9 {
			t.Errorf("%d turns were begun, and the receipt has %+v", l.turns.last, turns)
		}
	})
}
