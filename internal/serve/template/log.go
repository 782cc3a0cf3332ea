package template

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/serve/service"
)

// An Entry is a line of a build's log.
type Entry struct {
	Timestamp time.Time `json:"timestamp"`
	Level     string    `json:"level"`
	Message   string    `json:"message"`
	Step      string    `json:"step,omitempty"`
}

const (
	// maxLog is the size past which commands' output is left out, and maxLine that at which a line is broken.
	maxLog  = 2 << 20
	maxLine = 2000
	// tailLines is how much of its output a failure quotes.
	tailLines = 5
)

// A log takes a build's own lines, and as a Writer the output of its commands. One that cannot be written fails no build.
type log struct {
	mu      sync.Mutex
	file    *os.File
	size    int
	step    string
	pending []byte
	tail    []string
}

func (l *log) add(level, message string) {
	line, _ := json.Marshal(Entry{time.Now().UTC(), level, printable.Text(message), l.step})
	n, _ := l.file.Write(append(line, '\n'))
	l.size += n
}

func (l *log) say(level, format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flush()
	l.add(level, fmt.Sprintf(format, args...))
}

// begin starts the lines of a step.
func (l *log) begin(step, format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flush()
	l.step, l.tail = step, nil
	l.add("info", fmt.Sprintf(format, args...))
}

func (l *log) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range data {
		if c == '\n' || c == '\r' || len(l.pending) >= maxLine && c&0xc0 != 0x80 || len(l.pending) >= maxLine+4 {
			l.flush()
		}
		if c != '\n' && c != '\r' {
			l.pending = append(l.pending, c)
		}
	}
	return len(data), nil
}

func (l *log) flush() {
	if len(l.pending) == 0 {
		return
	}
	line := string(l.pending)
	l.pending, l.tail = l.pending[:0], append(l.tail[max(0, len(l.tail)-tailLines+1):], line)
	if l.size < maxLog {
		if l.add("info", line); l.size >= maxLog {
			l.add("warn", fmt.Sprintf("the log has %d MiB, and leaves out the commands' output from here on", maxLog>>20))
		}
	}
}

// failure quotes the end of the step's output.
func (l *log) failure(format string, args ...any) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flush()
	return service.Invalid.Errorf("%s", printable.Text(strings.Join(append([]string{fmt.Sprintf(format, args...)}, l.tail...), "\n")))
}

// Progress returns a build, and up to limit lines of its log from an offset. The log of one that has finished is whole.
func (b *Builder) Progress(t service.Tenant, templateID, id string, offset, limit int) (Build, []Entry, error) {
	if b.unable != nil {
		return Build{}, nil, b.unable
	}
	s, entries := b.shelfOf(t.Name), []Entry{}
	build, err := s.read(templateID, id)
	if err != nil {
		return build, nil, err
	}
	f, err := os.Open(s.path(build, ".log"))
	if err != nil { // it has not started
		return build, entries, nil
	}
	defer f.Close()
	lines := bufio.NewScanner(f)
	lines.Buffer(nil, maxLog)
	for n := 0; len(entries) < limit && lines.Scan(); n++ {
		var e Entry
		if n >= offset && json.Unmarshal(lines.Bytes(), &e) == nil { // the last may be half written
			entries = append(entries, e)
		}
	}
	return build, entries, lines.Err()
}
