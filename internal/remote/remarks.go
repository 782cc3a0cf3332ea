package remote

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/jetable/jetable/internal/host/child"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/host/progress"
)

// maxRemarks bounds the lines of a server's standard error that are shown.
const maxRemarks = 1000

// remarks shows what ssh and the server say on standard error, as text. Until
// the link stands it only keeps that, to explain a failure.
type remarks struct {
	server string
	early  child.Tail

	mu    sync.Mutex
	lines *Lines
}

func (r *remarks) show() {
	r.mu.Lock()
	defer r.mu.Unlock()
	count := 0
	r.lines = &Lines{Each: func(line string) {
		if count++; count <= maxRemarks && line != "" {
			progress.Say("on " + r.server + ": " + strings.TrimPrefix(line, "jetable: "))
		}
	}}
	if said := r.early.String(); said != "" {
		fmt.Fprintln(os.Stderr, printable.Text(strings.ReplaceAll(said, "\r", "")))
	}
}

func (r *remarks) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lines == nil {
		return r.early.Write(p)
	}
	return r.lines.Write(p)
}

// Lines cuts a server's text into lines of bounded length, that are safe on a terminal.
type Lines struct {
	Each    func(line string)
	pending []byte
}

func (l *Lines) Write(p []byte) (int, error) {
	const maxLine = 16 << 10
	for part := range bytes.Lines(p) {
		l.pending = append(l.pending, part[:min(len(part), maxLine-len(l.pending))]...)
		if bytes.HasSuffix(part, []byte("\n")) {
			l.Each(printable.Text(string(bytes.TrimRight(l.pending, "\r\n"))))
			l.pending = l.pending[:0]
		}
	}
	return len(p), nil
}

// Hint adds --on to the commands that a text suggests, unless server is empty.
func Hint(server, text string) string {
	if server == "" {
		return text
	}
	commands := regexp.MustCompile("`jetable (ls|attach|exec|wait|stop|start|rm|snapshot|restore|allow|publish|logs)\\b(?: --on [^ `]+)?")
	return commands.ReplaceAllString(text, "`jetable $1 --on "+server)
}
