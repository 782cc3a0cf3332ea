package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
)

// Turns writes a line for each turn.
func Turns(w io.Writer, turns []receipt.Turn) {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "TURN\tSTARTED\tCHANGED\tCOST\tPROMPT OR COMMAND")
	for _, t := range turns {
		changed := cmp.Or(filesOf(t), "-")
		if undone := undoneText(t); undone != "" {
			changed += ", " + undone
		}
		fmt.Fprintf(columns, "%d\t%s\t%s\t%s\t%s\n", t.Number, clock(t.Started), changed, cmp.Or(cost(t.Usage), "-"), printable.Line(headline(t, 60)))
	}
	_ = columns.Flush()
}

// headline says in one line what a turn was for.
func headline(t receipt.Turn, most int) string {
	text := t.Prompt
	switch {
	case t.Number == 0:
		return "(before the first turn)"
	case isCommand(t):
		text = "$ " + t.Commands[0]
	}
	return cmp.Or(oneLine(text, most), "(no text)")
}

func oneLine(text string, most int) string {
	return shorten(strings.Join(strings.Fields(text), " "), most)
}

func isCommand(t receipt.Turn) bool { return t.Number > 0 && t.Prompt == "" && len(t.Commands) > 0 }

// filesOf counts a turn's files, and git's own only if there are no others.
func filesOf(t receipt.Turn) string {
	if n := len(withoutGit(t.Changed)); n > 0 {
		return receipt.Count(n, "file")
	} else if len(t.Changed) > 0 {
		return "only .git"
	}
	return ""
}

func withoutGit(changes []receipt.Change) []receipt.Change {
	return slices.DeleteFunc(slices.Clone(changes), receipt.Change.InGit)
}

func undoneText(t receipt.Turn) string {
	if t.Undone() {
		return "undone"
	} else if slices.ContainsFunc(t.Changed, func(c receipt.Change) bool { return c.Undone }) {
		return "partly undone"
	}
	return ""
}

// cost is in tokens where the price is not known.
func cost(u receipt.Usage) string {
	switch {
	case u.Calls == 0:
		return ""
	case u.Priced:
		return receipt.Dollars(u.USD)
	}
	return receipt.Count(u.Tokens(), "token")
}

// worthTelling is false for a run of one command, of which the rest of a receipt says all.
func worthTelling(turns []receipt.Turn) bool {
	return len(turns) > 1 || len(turns) == 1 && turns[0].Prompt != ""
}

// How much of a turn is written as text, unless all is asked for.
const promptLines, turnRows, rowLength = 8, 20, 160

func turnTable(t receipt.Turn, all bool) table {
	facts := []string{fmt.Sprintf("Turn %d at %s", t.Number, clock(t.Started))}
	if t.Usage.Calls > 0 {
		facts = append(facts, t.Usage.String())
	}
	if undone := undoneText(t); undone != "" {
		facts = append(facts, undone)
	}
	var prompt, commands, files, hosts table
	label := "prompt"
	for line := range strings.Lines(strings.TrimSpace(t.Prompt)) {
		if line = strings.TrimRight(line, " \r\n"); line != "" {
			prompt.add(label, strings.ReplaceAll(line, "\t", "    "))
			label = ""
		}
	}
	for _, command := range t.Commands {
		if !all {
			command = oneLine(strings.ReplaceAll(strings.TrimSpace(command), "\n", " ↵ "), rowLength)
		}
		commands.add("ran", command)
	}
	for _, c := range t.Changed {
		if c.Undone = c.Undone && !t.Undone(); c.Held && (all || !c.InGit()) {
			files.add(string(c.Kind), changeName(c)+"  (held)")
		} else if all || !c.InGit() {
			files.add(string(c.Kind), changeName(c))
		}
	}
	for _, h := range t.Network {
		hosts.add(hostVerb(h), h.Address())
	}
	if !all {
		prompt.cut(promptLines, "more line")
		commands.cut(turnRows, "more command")
		files.cut(turnRows, "more file")
		hosts.cut(turnRows, "more host")
		if n := len(t.Changed) - len(withoutGit(t.Changed)); n > 0 {
			files.add("git", receipt.Count(n, "file")+" in .git")
		}
	}
	return table{strings.Join(facts, ", "), slices.Concat(prompt.rows, commands.rows, files.rows, hosts.rows)}
}

func hostVerb(h receipt.Host) string {
	if h.Allowed {
		return "reached"
	}
	return "refused"
}

// cut keeps the first rows of a table of two columns, and counts the rest.
func (t *table) cut(most int, noun string) {
	if rest := len(t.rows) - most; rest > 1 {
		t.rows = t.rows[:most]
		t.add("", "… "+receipt.Count(rest, noun)+" (--all lists them)")
	}
}
