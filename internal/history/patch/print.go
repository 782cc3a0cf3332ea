package patch

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
)

// A Printer writes files in git's patch format.
type Printer struct {
	Out    io.Writer
	Colour bool
	// Raw writes lines byte for byte. Otherwise control characters are spelled out.
	Raw bool
	// Escaped is set once a line was not written as it is.
	Escaped bool
}

// The parameters of the terminal's colour sequence.
const (
	bold   = "1"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

func (p *Printer) paint(colour, text string) string {
	if !p.Colour || colour == "" || text == "" {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[m"
}

func (p *Printer) line(colour, text string) { fmt.Fprintln(p.Out, p.paint(colour, text)) }

// Print writes one file.
func (p *Printer) Print(f File) {
	if remarks := f.Remarks(); remarks != "" {
		p.line(yellow, "# "+printable.Line(f.Path+": "+remarks))
	}
	if f.Dir && len(f.Hunks) == 0 {
		return
	}
	// A name that JSON cannot carry is spelled out in Path, and whole in the sides.
	from, to := cmp.Or(f.From, f.Path), f.Path
	if !strings.HasPrefix(to, "/") {
		from, to = f.Old.Name, f.New.Name
	}
	a, b := quote("a/"+strings.TrimPrefix(from, "/")), quote("b/"+strings.TrimPrefix(to, "/"))
	p.line(bold, "diff --git "+a+" "+b)
	switch oldMode, newMode := gitMode(f.Old), gitMode(f.New); {
	case oldMode == "":
		a = "/dev/null"
		p.line(bold, "new file mode "+newMode)
	case newMode == "":
		b = "/dev/null"
		p.line(bold, "deleted file mode "+oldMode)
	case oldMode != newMode:
		p.line(bold, "old mode "+oldMode)
		p.line(bold, "new mode "+newMode)
	}
	if f.Kind == receipt.Renamed {
		p.line(bold, "rename from "+quote(from))
		p.line(bold, "rename to "+quote(to))
	}
	if f.Binary {
		p.line("", "Binary files "+a+" and "+b+" differ")
	}
	if len(f.Hunks) > 0 {
		p.line(bold, "--- "+a+tabAfter(a))
		p.line(bold, "+++ "+b+tabAfter(b))
	}
	for _, h := range f.Hunks {
		p.hunk(h)
	}
}

func (p *Printer) hunk(h Hunk) {
	p.line(cyan, h.Header)
	for _, l := range h.Lines {
		text, whole := strings.CutSuffix(l.Text, "\n")
		// A carriage return at the end of a line can hide nothing.
		body, crlf := strings.CutSuffix(text, "\r")
		if shown := printable.Text(body); !p.Raw && shown != body {
			p.Escaped, body = true, shown
		}
		body = p.paint(map[byte]string{'+': green, '-': red}[l.Sign], string(l.Sign)+body)
		if crlf && !p.Colour {
			body += "\r"
		} else if crlf && l.Sign == '+' {
			body += p.paint(yellow, "^M")
		}
		p.line("", body)
		if !whole {
			p.line("", `\ No newline at end of file`)
		}
	}
}

// Remarks says in words what the lines of a patch do not.
func (f File) Remarks() string {
	var remarks []string
	if f.Lender != "" {
		remarks = append(remarks, "held since "+f.Lender)
	} else if f.Held {
		remarks = append(remarks, "held")
	}
	if f.Dir && f.Kind != receipt.Modified {
		remarks = append(remarks, "folder "+string(f.Kind))
	}
	if f.Old.Exists && f.New.Exists && f.Old.Mode != f.New.Mode {
		remarks = append(remarks, fmt.Sprintf("%v -> %v", f.Old.Mode, f.New.Mode))
	}
	switch {
	case f.Undone:
		remarks = append(remarks, "undone since")
	case f.Conflict:
		remarks = append(remarks, "conflict: applying would overwrite a later edit")
	case f.Mixed:
		remarks = append(remarks, "includes edits made outside the sandbox")
	case f.Edited && f.Held:
		remarks = append(remarks, "applying merges it with a later edit")
	case f.Edited:
		remarks = append(remarks, "also edited outside the sandbox, which is not shown")
	}
	if f.Note != "" {
		remarks = append(remarks, f.Note)
	}
	return strings.Join(remarks, "; ")
}

func gitMode(s receipt.Side) string {
	switch {
	case !s.Exists || s.IsDir():
		return ""
	case s.IsSymlink():
		return "120000"
	case s.Mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}

// quote writes a name as git does: in quotes and octal, if it is not plain.
func quote(name string) string {
	if printable.Line(name) == name && !strings.ContainsAny(name, `"\`) {
		return name
	}
	quoted := []byte{'"'}
	for _, c := range []byte(name) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		} else {
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}

// tabAfter marks the end of a name that has a space in it.
func tabAfter(name string) string {
	if strings.Contains(name, " ") {
		return "\t"
	}
	return ""
}

// Stat writes a line for each file, and the totals. The files need no Hunks.
func (p *Printer) Stat(files []File) {
	const widestName, widestBar = 60, 30
	names := make([]string, len(files))
	width, most, added, removed := 0, 1, 0, 0
	for i, f := range files {
		if names[i] = printable.Line(f.Path); f.From != "" {
			names[i] = printable.Line(f.From) + " => " + names[i]
		}
		width = max(width, min(utf8.RuneCountInString(names[i]), widestName))
		most, added, removed = max(most, f.Added+f.Removed), added+f.Added, removed+f.Removed
	}
	bar := func(sign string, n int) string { return strings.Repeat(sign, min(n, (n*widestBar+most-1)/most)) }
	for i, f := range files {
		text := fmt.Sprintf(" %-*s | %*d %s%s", width, names[i], len(fmt.Sprint(most)), f.Added+f.Removed,
			p.paint(green, bar("+", f.Added)), p.paint(red, bar("-", f.Removed)))
		if text = strings.TrimRight(text, " "); f.Remarks() != "" {
			text += p.paint(yellow, " ("+printable.Line(f.Remarks())+")")
		}
		p.line("", text)
	}
	p.line("", fmt.Sprintf(" %s changed, %s(+), %s(-)",
		receipt.Count(len(files), "file"), receipt.Count(added, "insertion"), receipt.Count(removed, "deletion")))
}
