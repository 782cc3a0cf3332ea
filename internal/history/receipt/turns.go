package receipt

import (
	"slices"
	"time"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/event"
)

// A Turn is one prompt to an agent and what followed, one command, or one try of a job.
// Turn 0 is what came before the first.
type Turn struct {
	Number  int       `json:"number"`
	Started time.Time `json:"started"`
	// Prompt is empty for a turn that is a command.
	Prompt string `json:"prompt"`
	// Commands are the shell commands that the agent ran, or the command that the turn is.
	Commands []string `json:"commands"`
	Changed  []Change `json:"changed"`
	Network  []Host   `json:"network"`
	Usage    Usage    `json:"usage"`

	// Spans are the times whose writes are this turn's. Those of all turns cover all time, once.
	// There is at least one.
	Spans []journal.Span `json:"-"`
	// End is where a rewind to this turn goes. If the turn has not ended by itself,
	// that is where the next began, or the sandbox stopped, or now.
	End journal.Mark `json:"-"`
}

// Turns returns every turn, without its changes. Each one's index is its number.
func (r *Receipt) Turns() ([]Turn, error) {
	d := newDivider(r.Started)
	if err := r.Entries(d.add); err != nil {
		return nil, err
	}
	if r.On != "" { // whose clock is not this one
		d.endLast(journal.Forever)
	}
	d.endLast(journal.Mark(time.Now().UnixNano()))
	for i := range d.turns {
		d.sums[i].finish()
		d.turns[i].Network, d.turns[i].Usage = d.sums[i].Network, d.sums[i].Usage
	}
	return d.turns, nil
}

// A divider deals entries out to turns. They may come from a hostile server, and make no sense.
type divider struct {
	turns []Turn
	sums  []*adder
	open  []int // in the order in which they began
	// owner is the turn that began last and is still open, or else the one that was that last.
	owner int
	mark  journal.Mark
}

func newDivider(started time.Time) *divider {
	d := &divider{}
	d.begin(started, event.Turn{})
	d.turns[0].Spans = []journal.Span{{}}
	return d
}

func (d *divider) add(e Entry) {
	switch {
	case e.Start:
		d.open = nil
	case e.Exit != nil:
		d.endLast(journal.Mark(e.Time.UnixNano()))
	case e.Turn != nil:
		d.cross(e.Time, *e.Turn)
	case e.Shell != nil && d.has(e.Shell.Turn):
		t := &d.turns[e.Shell.Turn]
		t.Commands = append(t.Commands, e.Shell.Command)
	case e.Network != nil, e.Traffic != nil, e.Usage != nil:
		d.sums[d.owner].add(e)
	}
}

func (d *divider) has(number int) bool { return number >= 0 && number < len(d.turns) }

func (d *divider) cross(when time.Time, b event.Turn) {
	isNew := !b.End && b.Number == len(d.turns)
	if !isNew && !d.has(b.Number) {
		return
	}
	d.mark = max(d.mark+1, journal.Mark(b.Mark))
	if isNew {
		d.endLast(d.mark)
		d.begin(when, b)
	}
	if d.open = slices.DeleteFunc(d.open, func(n int) bool { return n == b.Number }); b.End {
		d.turns[b.Number].End = journal.Mark(max(b.Mark, 1))
	} else {
		d.open = append(d.open, b.Number)
	}
	if len(d.open) == 0 || d.open[len(d.open)-1] == d.owner {
		return
	}
	spans := d.turns[d.owner].Spans
	spans[len(spans)-1].To, d.owner = d.mark, d.open[len(d.open)-1]
	d.turns[d.owner].Spans = append(d.turns[d.owner].Spans, journal.Span{From: d.mark})
}

func (d *divider) begin(when time.Time, b event.Turn) {
	t := Turn{Number: b.Number, Started: when, Prompt: b.Prompt, Commands: []string{}, Changed: []Change{}}
	if b.Command != "" {
		t.Commands = append(t.Commands, b.Command)
	}
	d.turns, d.sums = append(d.turns, t), append(d.sums, newAdder(Header{}))
}

// endLast gives the newest turn an End, unless it has one.
func (d *divider) endLast(at journal.Mark) {
	if last := &d.turns[len(d.turns)-1]; last.End == 0 {
		last.End = at
	}
}
