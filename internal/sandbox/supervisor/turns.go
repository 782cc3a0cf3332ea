package supervisor

import (
	"bytes"
	"slices"
	"sync"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/wire"
)

// turns is what an instance knows of its turns. The receipt has the rest.
type turns struct {
	mu   sync.Mutex // held from the taking of a mark until it is recorded
	last int        // the greatest number so far
	// inherited is the greatest number that there was when the instance started.
	inherited int
	// agents is the turn of the latest prompt, and stage says how far it has come.
	agents int
	stage  stage
}

type stage int

const (
	over     stage = iota
	prompted       // until the agent says that it has ended
	trying         // a job's, until the agent exits, whatever it says
	storing        // ended, but the agent may still be storing its conversation
)

// countTurns goes on from the turns that the receipt has.
func (in *instance) countTurns() error {
	all, err := in.receipt.Receipt().Turns()
	for _, t := range all {
		if in.turns.last = t.Number; t.Prompt != "" {
			in.turns.agents = t.Number
		}
	}
	in.turns.inherited = in.turns.last
	return err
}

// turnEnded is called when an agent's turn or a job's try has ended, perhaps more than
// once. The agent, or the job, waits for it. No lock is held, and the instance may have been replaced.
func (in *instance) turnEnded(number int) {
	in.storeState()
	in.snapshotTurn(number)
}

// beginExec marks the start of a command. It returns the command's turn, or 0 if it
// is none, and what to call before anyone learns of its end, or nil.
func (in *instance) beginExec(e wire.Exec) (number int, end func()) {
	switch {
	case in.receipt == nil, e.Chore, len(e.Args) == 0:
		return 0, nil
	case e.Try != "":
		number = in.beginPrompt(e.Try, trying)
		return number, func() {
			in.atMark(in.endPrompt)
			in.turnEnded(number)
		}
	case in.spec.isAgent(e.Args): // whose prompts are the turns
		in.settle()
		return 0, in.agentExited
	}
	in.atMark(func(mark journal.Mark) { number = in.begin(mark, event.Turn{Command: printable.Words(e.Args)}) })
	return number, in.ender(number)
}

// rejoinExec is beginExec for the sandbox's own command, when it goes on from saved memory.
func (in *instance) rejoinExec(c command) (number int, end func()) {
	if in.receipt != nil && in.spec.isAgent(c.Exec.Args) {
		return 0, in.agentExited
	} else if c.Turn == 0 {
		return 0, nil
	}
	in.atMark(func(mark journal.Mark) {
		if c.Turn <= in.turns.last { // a fork has a receipt of its own
			number, end = c.Turn, in.ender(c.Turn)
			in.events.Record(event.Event{Turn: &event.Turn{Number: number, Mark: int64(mark)}})
		}
	})
	return number, end
}

func (s Spec) isAgent(args []string) bool {
	n := len(s.AgentCommand)
	return n > 0 && len(args) >= n && slices.Equal(args[:n], s.AgentCommand)
}

func (in *instance) ender(number int) func() {
	return func() { in.atMark(func(mark journal.Mark) { in.recordEnd(mark, number) }) }
}

func (in *instance) beginPrompt(prompt string, s stage) (number int) {
	in.atMark(func(mark journal.Mark) {
		in.endPrompt(mark) // an agent that is interrupted may not say so
		number = in.begin(mark, event.Turn{Prompt: prompt})
		in.turns.agents, in.turns.stage = number, s
	})
	return number
}

func (in *instance) agentExited() {
	in.atMark(func(mark journal.Mark) {
		if in.turns.stage != trying {
			in.endPrompt(mark)
		}
	})
}

// settle gives a turn that has ended its last mark, if it has not had it.
func (in *instance) settle() {
	if _, s := in.agentsTurn(); s == storing {
		in.atMark(func(journal.Mark) {})
	}
}

func (in *instance) agentsTurn() (int, stage) {
	in.turns.mu.Lock()
	defer in.turns.mu.Unlock()
	return in.turns.agents, in.turns.stage
}

// atMark has the guest send its pending writes, takes a mark, and calls record with turns.mu held.
func (in *instance) atMark(record func(journal.Mark)) {
	if in.used.Load() {
		_ = in.call(in.life, wire.Request{Sync: &wire.Sync{Quiet: true}}) // or they count as the next turn's
	}
	in.turns.mu.Lock()
	defer in.turns.mu.Unlock()
	mark := in.takeMark()
	if in.turns.stage == storing {
		in.endPrompt(mark)
	}
	record(mark)
}

// closeTurns ends the agent's turn, once the machine has ended.
func (in *instance) closeTurns() {
	in.turns.mu.Lock()
	defer in.turns.mu.Unlock()
	if in.turns.stage != over {
		in.endPrompt(in.takeMark())
	}
}

// These are called with turns.mu held.

func (in *instance) takeMark() journal.Mark {
	in.gateway.ReportTraffic()
	if in.share == nil {
		return journal.Now()
	}
	mark, err := in.share.Mark()
	if err != nil && in.life.Err() == nil {
		in.receipt.Omit("turn")
	}
	return mark
}

func (in *instance) begin(mark journal.Mark, t event.Turn) int {
	in.turns.last++
	in.advice.working.Store(true)
	t.Number, t.Mark = in.turns.last, int64(mark)
	in.events.Record(event.Event{Turn: &t})
	return t.Number
}

func (in *instance) endPrompt(mark journal.Mark) {
	if in.turns.stage != over {
		in.recordEnd(mark, in.turns.agents)
		in.turns.stage = over
	}
}

func (in *instance) recordEnd(mark journal.Mark, number int) {
	in.events.Record(event.Event{Turn: &event.Turn{Number: number, Mark: int64(mark), End: true}})
}

// An exitWatcher is a command's stream. It calls exited before the exit status can be read.
type exitWatcher struct {
	wire.Conn
	exited func()
	frame  bytes.Buffer
}

func (w *exitWatcher) Read(p []byte) (int, error) {
	if w.frame.Len() == 0 {
		kind, data, err := wire.ReadFrame(w.Conn, wire.MaxFrame)
		if err != nil {
			return 0, err
		} else if kind == wire.Exit {
			w.exited()
		}
		_ = wire.WriteFrame(&w.frame, kind, data)
	}
	return w.frame.Read(p)
}
