// Package render shows a receipt to a person, as text or as a page. Nearly
// every string in a receipt was chosen by the guest, so each is escaped here.
package render

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/host/printable"
)

// A table is a titled list whose columns line up.
type table struct {
	title string
	rows  [][]string
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

func (t table) write(w io.Writer) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range t.rows {
		for _, cell := range row {
			fmt.Fprint(columns, "\t", printable.Line(cell))
		}
		fmt.Fprintln(columns)
	}
	_ = columns.Flush()
	fmt.Fprintln(w, t.title)
	for line := range strings.Lines(text.String()) {
		fmt.Fprintln(w, strings.TrimRight(line, " \n"))
	}
}

// Text writes the receipt in full. git's own files are only counted, and long turns cut short, unless all is set.
func Text(w io.Writer, r *receipt.Report, all bool) {
	table{"Receipt " + r.ID, facts(r)}.write(w)
	for _, t := range r.Turns {
		if worthTelling(r.Turns) {
			fmt.Fprintln(w)
			turnTable(t, all).write(w)
		}
	}
	changed, waiting := changeTables(r, all)
	for _, t := range []table{
		commandTable(r), changed, waiting, networkTable(r), secretTable(r), usageTable(r), packageTable(r), callTable(r), givenTable(r), linkTable(r),
		pathTable("Hidden from the sandbox", r.Hidden), pathTable("The sandbox's own", r.Dependencies), pathTable("Read", r.Read), omittedTable(r),
	} {
		if len(t.rows) > 0 {
			fmt.Fprintln(w)
			t.write(w)
		} else if slices.Contains([]string{"Changed", "Network", "Read"}, t.title) {
			fmt.Fprintf(w, "\n%s: nothing\n", t.title)
		}
	}
}

func facts(r *receipt.Report) (rows [][]string) {
	for _, fact := range [][]string{
		{"project", r.Project}, {"sandbox", r.Sandbox}, {"on", r.On}, {"agent", r.Agent}, {"image", r.Image}, {"isolation", r.Isolation},
		{"started", r.Started.Local().Format(time.DateTime)}, {"duration", r.Duration().String()}, {"status", Status(r)},
	} {
		if fact[1] != "" {
			rows = append(rows, fact)
		}
	}
	return rows
}

// Status says in a few words how the sandbox ended.
func Status(r *receipt.Report) string {
	switch {
	case r.ExitCode != nil:
		return exitText(event.Exit{Code: *r.ExitCode, Reason: r.ExitReason})
	case r.Running:
		return "running"
	}
	return "cut off, no exit status"
}

func exitText(e event.Exit) string {
	if e.Reason != "" {
		return fmt.Sprintf("exit status %d (%s)", e.Code, e.Reason)
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

func clock(t time.Time) string { return t.Local().Format(time.TimeOnly) }

func commandTable(r *receipt.Report) table {
	t := table{title: "Commands"}
	for _, c := range r.Commands {
		t.add(clock(c.Time), printable.Words(c.Args))
	}
	return t
}

func changeTables(r *receipt.Report, withGit bool) (changed, waiting table) {
	changed.title, waiting.title = "Changed", "Held until `jetable apply "+r.ID+"`"
	inGit := map[*table]int{}
	for _, c := range r.Changed {
		t := &changed
		if c.Held {
			t = &waiting
		}
		if c.InGit() && !withGit {
			inGit[t]++
		} else {
			t.add(string(c.Kind), changeName(c))
		}
	}
	for t, n := range inGit {
		t.add("git", receipt.Count(n, "file")+" in .git (--all lists them)")
	}
	return changed, waiting
}

func changeName(c receipt.Change) string {
	name := c.Path
	if c.Dir {
		name += "/"
	}
	if c.From != "" {
		name = c.From + " -> " + name
	}
	switch {
	case c.Undone:
		name += "  (undone)"
	case c.Edited:
		name += "  (also changed outside the sandbox)"
	}
	return name
}

func networkTable(r *receipt.Report) table {
	t := table{title: "Network"}
	for _, h := range r.Network {
		if h.Allowed {
			t.add("reached", h.Address(), receipt.Count(h.Count, "connection"), "sent "+receipt.Bytes(h.Sent)+", received "+receipt.Bytes(h.Received))
		}
	}
	for _, h := range r.Unreached {
		t.add("failed", h.Address(), receipt.Count(h.Count, "attempt"), h.Reason)
	}
	for _, h := range r.Network {
		if !h.Allowed {
			t.add("refused", h.Address(), receipt.Count(h.Count, "attempt"), strings.TrimPrefix(h.Reason+remedy(r, h), "; "))
		}
	}
	return t
}

func remedy(r *receipt.Report, h receipt.Host) string {
	switch {
	case h.Remedy == "":
		return ""
	case r.Running:
		return "; to allow: " + allowCommand(r, h)
	}
	return "; to allow: " + allowCommand(r, h) + " (or `jetable allow " + printable.Word(h.Remedy) + "` while it runs)"
}

// allowCommand returns what to type so that a refused host is allowed.
func allowCommand(r *receipt.Report, h receipt.Host) string {
	if r.Running && r.Sandbox != "" {
		return printable.Words([]string{"jetable", "allow", "--name", r.Sandbox, h.Remedy})
	}
	return "--allow " + printable.Word(h.Remedy)
}

func packageTable(r *receipt.Report) table {
	t := table{title: "Packages"}
	for _, p := range r.Packages {
		t.add(p.Kind, p.Name, p.Version, "from "+p.Host+map[bool]string{true: ", cached"}[p.Cached])
	}
	return t
}

func secretTable(r *receipt.Report) table {
	t := table{title: "Secrets used"}
	for _, s := range r.Secrets {
		t.add(s.Name, s.Host, receipt.Count(s.Count, "request"))
	}
	for _, s := range r.Signatures {
		t.add("ssh key "+s.Key, s.Host, receipt.Count(s.Count, "request")+", "+signatureText(s.Signature))
	}
	return t
}

func signatureText(s event.Signature) string {
	if s.Allowed {
		return "signed for " + s.Purpose
	}
	return strings.TrimSuffix("refused for "+s.Purpose+": "+s.Reason, ": ")
}

func usageTable(r *receipt.Report) table {
	t := table{title: "Models: " + r.Usage.String()}
	for _, m := range r.Usage.Models {
		cost := "price unknown"
		if m.Priced {
			cost = receipt.Dollars(m.USD)
		}
		if m.Assumed {
			cost += ", at its maker's highest price"
		}
		t.add(m.Model, receipt.Count(m.Count, "call"), receipt.Number(m.Input)+" in",
			receipt.Number(m.CacheRead)+" cache read", receipt.Number(m.CacheWrite)+" cache write", receipt.Number(m.Output)+" out", cost)
	}
	return t
}

func pathTable(title string, paths []string) table {
	t := table{title: title}
	for _, p := range paths {
		t.add(p)
	}
	return t
}

func omittedTable(r *receipt.Report) table {
	t := table{title: "Not listed above"}
	for _, kind := range slices.Sorted(maps.Keys(r.Omitted)) {
		t.add(receipt.Count(r.Omitted[kind], kind+" event"))
	}
	return t
}

// List writes a line for each receipt.
func List(w io.Writer, reports []*receipt.Report) {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "ID\tSTARTED\tSTATUS\tPROJECT\tCOMMAND")
	for _, r := range reports {
		command := r.Agent
		if command == "" && len(r.Commands) > 0 {
			command = shorten(printable.Words(r.Commands[0].Args), 40)
		}
		fmt.Fprintf(columns, "%s\t%s\t%s\t%s\t%s\n", r.ID, r.Started.Local().Format("2006-01-02 15:04"),
			printable.Line(shorten(Status(r), 30)), printable.Line(r.Project), printable.Line(command))
	}
	_ = columns.Flush()
}

func shorten(s string, most int) string {
	if runes := []rune(s); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return s
}

// SafeJSON returns JSON with the same meaning, and no character that a terminal would act on.
func SafeJSON(data []byte) string {
	var safe strings.Builder
	for _, r := range string(data) {
		if r == '\n' || unicode.IsGraphic(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	return safe.String()
}
