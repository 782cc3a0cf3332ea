package receipt

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/event"
)

func begins(number int, mark int64) event.Event {
	return event.Event{Turn: &event.Turn{Number: number, Mark: mark, Prompt: fmt.Sprint("prompt ", number)}}
}

func ends(number int, mark int64) event.Event {
	return event.Event{Turn: &event.Turn{Number: number, Mark: mark, End: true}}
}

func newWriter(t *testing.T) *Writer {
	w, err := Create(t.TempDir(), Header{Project: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func turnsOf(t *testing.T, w *Writer) []Turn {
	turns, err := w.Receipt().Turns()
	if err != nil {
		t.Fatal(err)
	}
	return turns
}

func TestWritesBelongToTheTurnThatBeganLastAndIsOpen(t *testing.T) {
	stop := event.Event{Time: time.Unix(0, 90), Exit: &event.Exit{}}
	for want, events := range map[string][]event.Event{
		"[{0 0}] to 90": {stop},
		"[{0 10}] to 10; [{10 30}] to 25; [{30 0}] to 40":         {begins(1, 10), ends(1, 20), ends(1, 25), begins(2, 30), ends(2, 40)},
		"[{0 10}] to 10; [{10 20} {30 0}] to 40; [{20 30}] to 30": {begins(1, 10), begins(2, 20), ends(2, 30), ends(1, 40)},
		"[{0 10}] to 10; [{10 20}] to 30; [{20 0}] to 40":         {begins(1, 10), begins(2, 20), ends(1, 30), ends(2, 40)},
		"[{0 10}] to 10; [{10 20} {30 0}] to 20; [{20 30}] to 90": {begins(1, 10), begins(2, 20), begins(1, 30), stop},
		"[{0 10}] to 10; [{10 0}] to 90":                          {begins(7, 5), ends(1, 6), ends(-1, 7), begins(1, 10), stop},
	} {
		w := newWriter(t)
		for _, e := range events {
			w.Record(e)
		}
		var got []string
		for _, turn := range turnsOf(t, w) {
			got = append(got, fmt.Sprint(turn.Spans, " to ", turn.End))
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSumsOfRepeatsStayInTheirTurn(t *testing.T) {
	w := newWriter(t)
	w.limits.repeats, w.limits.delay = 1000, time.Hour
	for number := 1; number <= 3; number++ {
		w.Record(begins(number, int64(number)))
		for range 100 * number {
			w.Record(event.Event{Usage: &event.Usage{Model: "m", Output: 1}})
			w.Record(event.Event{Network: &event.Network{Host: "h", Allowed: true}})
		}
	}
	w.Record(event.Event{Exit: &event.Exit{}})
	for _, turn := range turnsOf(t, w)[1:] {
		if want := int64(100 * turn.Number); turn.Usage.Calls != want || turn.Usage.Output != want || turn.Network[0].Count != want {
			t.Errorf("turn %d has %+v and %+v", turn.Number, turn.Usage, turn.Network)
		}
	}
}

func TestAFloodCostsTurnsOnlyTheirText(t *testing.T) {
	w := newWriter(t)
	w.limits.story = 20 << 10
	long := strings.Repeat("x", 1<<20)
	for number := 1; number <= 500; number++ {
		w.Record(event.Event{Turn: &event.Turn{Number: number, Mark: int64(number), Prompt: long}})
		w.Record(event.Event{Shell: &event.Shell{Turn: number, Command: long}})
	}
	w.Record(event.Event{Exit: &event.Exit{}})
	report, _ := w.Receipt().Activity()
	info, _ := os.Stat(filepath.Join(w.Dir(), eventsFile))
	if turns := turnsOf(t, w); len(turns) != 501 || report.Omitted["shell"] != 497 || info.Size() > 250<<10 {
		t.Errorf("%d turns and %v omitted, in %d bytes", len(turns), report.Omitted, info.Size())
	}
}

// FuzzTurns plays a server, which may send any boundaries.
func FuzzTurns(f *testing.F) {
	f.Add([]byte{2, 10, 4, 20, 5, 5, 3, 200, 2, 0})
	f.Fuzz(func(t *testing.T, data []byte) {
		d := newDivider(time.Time{})
		for ; len(data) > 1; data = data[2:] {
			number := int(int8(data[0])) / 2
			d.add(Entry{Event: event.Event{Turn: &event.Turn{Number: number, End: data[0]%2 == 1, Mark: int64(int8(data[1])) << 56}}})
			d.add(Entry{Event: event.Event{Shell: &event.Shell{Turn: number}}, Start: data[1] == 0})
		}
		next := map[journal.Mark]journal.Mark{}
		count := 0
		for _, turn := range d.turns {
			for _, span := range turn.Spans {
				next[span.From], count = span.To, count+1
			}
		}
		for at := next[0]; at != 0 && count > 0; at = next[at] {
			count--
		}
		if count != 1 {
			t.Errorf("the spans do not cover all time once: %v", d.turns)
		}
	})
}
