package render

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/job"
)

// raceTable returns a heading, and a line for each attempt.
func raceTable(all []job.Standing) []string {
	var b strings.Builder
	columns := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "#\tID\tAGENT\tSTATE\tTURNS\tCHANGED\tCOST\tCHECK")
	for _, s := range all {
		fmt.Fprintf(columns, "%d\t%s\t%s\t%s\t%d\t%s\t%s\t%s\n", s.Record.Attempt.Number, cmp.Or(s.ID, "-"), printable.Line(contender(s)), state(s),
			s.Turns, cmp.Or(filesOf(receipt.Turn{Changed: s.Changed}), "-"), cmp.Or(cost(s.Usage), "-"), verdict(s))
	}
	_ = columns.Flush()
	return strings.Split(strings.TrimSuffix(b.String(), "\n"), "\n")
}

func contender(s job.Standing) string { return strings.TrimSpace(s.Agent + " " + s.Model) }

func state(s job.Standing) string {
	if s.Outcome == job.Running {
		return cmp.Or(string(s.Record.Attempt.Stage), "ending")
	}
	return string(s.Outcome)
}

func verdict(s job.Standing) string {
	text := "-"
	switch {
	case s.Verdict == nil:
	case s.Verdict.Status != 0:
		text = "failed"
	case s.Passed:
		text = "passed"
	}
	if len(s.Tests) > 0 {
		return strings.TrimPrefix(text+", changed tests", "-, ")
	}
	return text
}

// A Board shows a race while it runs: on a terminal as a table that is drawn again, and elsewhere as a line for each change of state.
type Board struct {
	out    *os.File
	moving bool
	drawn  int
	states map[string]string
}

// NewBoard returns one that has drawn nothing.
func NewBoard(out *os.File) *Board {
	return &Board{out: out, moving: term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb", states: map[string]string{}}
}

// Show brings it up to date.
func (b *Board) Show(all []job.Standing) {
	if !b.moving {
		for _, s := range all {
			if now := state(s); b.states[s.Name] != now && now != "ending" {
				b.states[s.Name] = now
				fmt.Fprintf(b.out, "jetable: %s (%s): %s\n", s.Name, printable.Line(contender(s)), now)
			}
		}
		return
	}
	width, height, _ := term.GetSize(int(b.out.Fd()))
	lines := raceTable(all)
	lines = lines[:min(len(lines), max(cmp.Or(height, 24)-1, 1))] // what scrolls off cannot be drawn again
	for i := range lines {
		lines[i] = ansi.Truncate(lines[i], cmp.Or(width, 80)-1, "")
	}
	fmt.Fprint(b.out, b.erase(), strings.Join(lines, "\n"), "\n")
	b.drawn = len(lines)
}

// Clear takes the table off the screen.
func (b *Board) Clear() { fmt.Fprint(b.out, b.erase()) }

func (b *Board) erase() (codes string) {
	if b.drawn > 0 {
		codes, b.drawn = "\r"+ansi.CursorUp(b.drawn)+ansi.EraseScreenBelow, 0
	}
	return codes
}

// Standings writes the table.
func Standings(w io.Writer, all []job.Standing) { fmt.Fprintln(w, strings.Join(raceTable(all), "\n")) }

// Result writes the table of a race that is over, what went wrong, and last what to do next.
func Result(w io.Writer, all []job.Standing) {
	Standings(w, all)
	fmt.Fprintln(w)
	say := func(format string, args ...any) { fmt.Fprintln(w, printable.Line(fmt.Sprintf(format, args...))) }
	for _, s := range all {
		if !s.Passed {
			say("%s: %s; see `jetable logs %[1]s`", s.Name, oneLine(s.Detail, 300))
		}
		if len(s.Tests) > 0 {
			say("%s changed tests: %s", s.Name, receipt.Some(s.Tests))
		}
	}
	best := job.Best(all)
	heading := "no attempt passed"
	if best >= 0 {
		heading = praise(all[best])
	} else if best = slices.IndexFunc(all, func(s job.Standing) bool { return len(s.Changed) > 0 }); best < 0 {
		say("%s, and none changed a file", heading)
		return
	}
	say("%s:", heading)
	for _, command := range nextSteps(all, best) {
		say("  %s", command)
	}
}

func praise(s job.Standing) string {
	switch {
	case s.Record.Attempt.Check == "":
		return s.Name + " finished; there was no check"
	case len(s.Tests) > 0:
		return s.Name + " passed, but changed tests, so read it first"
	}
	return s.Name + " passed"
}

// nextSteps returns the commands that compare an attempt with its nearest rival, show it and take it.
func nextSteps(all []job.Standing, chosen int) (commands []string) {
	id, rivals := all[chosen].ID, slices.Delete(slices.Clone(all), chosen, chosen+1)
	rival := job.Best(rivals)
	if rival < 0 {
		rival = slices.IndexFunc(rivals, func(s job.Standing) bool { return len(s.Changed) > 0 })
	}
	if rival >= 0 {
		commands = append(commands, "jetable diff "+id+" "+rivals[rival].ID)
	}
	return append(commands, "jetable diff "+id, "jetable apply "+id)
}
