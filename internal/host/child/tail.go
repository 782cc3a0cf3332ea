package child

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// A cause comes early, and the symptoms and the end come last. So both are kept.
const (
	firstLines = 12
	lastLines  = 48
	lineLimit  = 400
)

// A Tail keeps enough of what a child prints to say why it failed. A line that is repeated counts once.
type Tail struct {
	mu      sync.Mutex
	partial []byte
	lines   []line
	dropped int // after the first lines
}

type line struct {
	text  string
	times int
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for part := range bytes.Lines(p) {
		t.partial = append(t.partial, part[:min(len(part), lineLimit-len(t.partial))]...)
		if part[len(part)-1] == '\n' {
			t.add(tidy(t.partial))
			t.partial = t.partial[:0]
		}
	}
	return len(p), nil
}

func tidy(text []byte) string {
	return strings.TrimRight(strings.ReplaceAll(string(text), "\r", ""), " \n")
}

func (t *Tail) add(text string) {
	if text == "" {
		return
	}
	if i := slices.IndexFunc(t.lines, func(l line) bool { return untimed(l.text) == untimed(text) }); i >= 0 {
		t.lines[i].times++
		return
	}
	if t.lines = append(t.lines, line{text, 1}); len(t.lines) > firstLines+lastLines {
		t.lines = slices.Delete(t.lines, firstLines, firstLines+1)
		t.dropped++
	}
}

// untimed takes off the time that a kernel puts before its messages.
func untimed(text string) string {
	if rest, ok := strings.CutPrefix(text, "["); ok {
		return strings.TrimLeft(rest, " 0123456789.")
	}
	return text
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var all strings.Builder
	for i, l := range t.lines {
		if i == firstLines && t.dropped > 0 {
			fmt.Fprintf(&all, "(%d more lines)\n", t.dropped)
		}
		if all.WriteString(l.text); l.times > 1 {
			fmt.Fprintf(&all, " (%d times)", l.times)
		}
		all.WriteByte('\n')
	}
	return strings.TrimSpace(all.String() + tidy(t.partial))
}
