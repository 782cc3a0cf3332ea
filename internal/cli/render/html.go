package render

import (
	"bytes"
	_ "embed"
	"html/template"
	"io"
	"path/filepath"
	"strings"

	"github.com/jetable/jetable/internal/history/patch"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/printable"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
)

// Limits that keep a page quick to open, whatever the sandbox did.
const (
	maxFiles        = 1000
	maxPaths        = 20_000
	maxLinesPerFile = 1500
	maxLines        = 20_000
	maxLineLength   = 1000
	// openLines is how many lines of diff are shown without a click.
	openLines = 400
)

// page is what the template shows.
type page struct {
	*receipt.Report
	Name     string
	Style    template.CSS
	Facts    [][]string
	Timeline *timeline
	Story    story
	// Live and Waiting are the changes that reached the host, and those that are held.
	Live, Waiting                fileList
	Reached, Refused             []receipt.Host
	Secrets, Models              [][]string
	Omitted                      [][]string
	Fetched, MCP, Handed, Opened [][]string
}

type fileList struct {
	Files          []file
	Total, InGit   int
	Added, Removed int

	most int // files
}

// Unlisted counts the files past the limit.
func (l fileList) Unlisted() int { return l.Total - len(l.Files) }

type file struct {
	patch.File
	Open bool
	// Cut counts the lines past the limit.
	Cut int
}

// HTML writes the receipt as one page that needs nothing else, and can neither run nor fetch anything.
func HTML(w io.Writer, r *receipt.Receipt) error {
	report, err := r.FullReport()
	if err != nil {
		return err
	}
	p := page{
		Report: report, Name: filepath.Base(r.Project), Style: template.CSS(pageStyle), Facts: facts(report),
		Secrets: secretTable(report).rows, Models: usageTable(report).rows, Omitted: omittedTable(report).rows,
		Fetched: packageTable(report).rows, MCP: callTable(report).rows, Handed: givenTable(report).rows, Opened: linkTable(report).rows,
		Story: newStory(report), Live: fileList{most: maxFiles}, Waiting: fileList{most: maxFiles},
	}
	if p.Timeline, err = newTimeline(r, report); err != nil {
		return err
	}
	for _, h := range report.Network {
		if h.Allowed {
			p.Reached = append(p.Reached, h)
		} else {
			p.Refused = append(p.Refused, h)
		}
	}
	// Held changes have the first call on the page's lines: they await a decision.
	lines := 0
	for _, c := range report.Changed {
		if c.Held {
			p.Waiting.add(c, &lines)
		}
	}
	for _, c := range report.Changed {
		if !c.Held {
			p.Live.add(c, &lines)
		}
	}
	if p.Story.Turns != nil { // which have told it already
		p.Live.open(false)
	}

	t, err := templates(report)
	if err != nil {
		return err
	}
	return t.Execute(w, p)
}

// templates returns a receipt's page, and the parts that other pages use too.
func templates(report *receipt.Report) (*template.Template, error) {
	return template.New("page").Funcs(template.FuncMap{
		"text":   printable.Line,
		"code":   codeLine,
		"lines":  printable.Text,
		"status": Status,
		"bytes":  receipt.Bytes,
		"number": receipt.Number[int],
		"big":    receipt.Number[int64],
		"count":  receipt.Count[int],
		"usd":    receipt.Dollars,
		"allow":  func(h receipt.Host) string { return allowCommand(report, h) },
		"sign":   func(l patch.Line) string { return string(l.Sign) },
		"first":  func(paths []string) []string { return paths[:min(len(paths), maxPaths)] },
		"rest":   func(paths []string) int { return max(0, len(paths)-maxPaths) },
		"less":   func(a, b int) int { return a - b },
	}).Parse(pageTemplate)
}

// Failed reports whether the sandbox has ended, and not well.
func (p page) Failed() bool {
	return p.ExitCode == nil && !p.Running || p.ExitCode != nil && *p.ExitCode != 0
}

// Numbered counts the turns, but for turn 0.
func (p page) Numbered() int { return p.Turns[len(p.Turns)-1].Number }

// UndoneTurns counts those that have been taken back.
func (p page) UndoneTurns() (n int) {
	for _, t := range p.Turns {
		if t.Undone() {
			n++
		}
	}
	return n
}

// add lists a change, with as many of its lines as the page has room for.
func (l *fileList) add(c receipt.Change, lines *int) {
	if c.InGit() {
		l.InGit++
		return
	}
	if l.Total++; l.Total > l.most {
		return
	}
	f := file{File: patch.Of(c)}
	l.Added, l.Removed = l.Added+f.Added, l.Removed+f.Removed
	room := min(maxLinesPerFile, maxLines-*lines)
	var hunks []patch.Hunk
	for _, h := range f.Hunks {
		n := min(len(h.Lines), room)
		f.Cut, room, *lines = f.Cut+len(h.Lines)-n, room-n, *lines+n
		if n > 0 {
			shown := patch.Hunk{Header: h.Header}
			for _, line := range h.Lines[:n] {
				line.Text = strings.Clone(shorten(line.Text, maxLineLength)) // It lets go of the whole file.
				shown.Lines = append(shown.Lines, line)
			}
			hunks = append(hunks, shown)
		}
	}
	f.Hunks, f.Open = hunks, *lines <= openLines && c.Kind != receipt.Deleted
	l.Files = append(l.Files, f)
}

func (l *fileList) open(open bool) {
	for i := range l.Files {
		l.Files[i].Open = open
	}
}

func codeLine(text string) string {
	return printable.Text(strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r"))
}

// PageFile is the name of a page that is saved in its receipt's own folder.
const PageFile = "receipt.html"

// Save writes a page to a file.
func Save(page func(io.Writer) error, path string) error {
	var text bytes.Buffer
	if err := page(&text); err != nil {
		return err
	}
	return disk.WriteFile(path, text.Bytes(), 0o600)
}
