// Package progress shows slow work on standard error: one line that moves on a
// terminal, and plain lines in a log.
package progress

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/jetable/jetable/internal/host/printable"
)

// keptLines is how much of a step's output explains its failure.
const keptLines = 15

// A Step is one piece of slow work. What is written to it is the work's own
// output: the last line is shown while it runs, and the last few if it fails.
type Step struct {
	title string
	start time.Time
	stop  chan struct{}
	shown sync.WaitGroup

	mu      sync.Mutex
	lines   []string
	partial string
}

// Say prints one remark.
func Say(text string) { fmt.Fprintln(os.Stderr, "jetable: "+printable.Text(text)) }

// Begin announces a step, such as "building the image". The caller must End it.
func Begin(title string) *Step {
	s := &Step{title: printable.Line(title), start: time.Now(), stop: make(chan struct{})}
	if term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb" {
		s.shown.Go(s.animate)
	} else {
		Say(title)
	}
	return s
}

func (s *Step) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lines := strings.Split(s.partial+strings.ReplaceAll(string(p), "\r", "\n"), "\n")
	for i, line := range lines {
		line = line[:min(len(line), 500)]
		if i == len(lines)-1 {
			s.partial = line
		} else if strings.TrimSpace(line) != "" {
			s.lines = append(s.lines, line)
		}
	}
	s.lines = s.lines[max(0, len(s.lines)-keptLines):]
	return len(p), nil
}

// End finishes the step. It returns err, with the step's last output if it is not nil.
func (s *Step) End(err error) error {
	close(s.stop)
	s.shown.Wait()
	if err == nil {
		return nil
	}
	_, _ = s.Write([]byte("\n"))
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.lines) == 0 {
		return err
	}
	return fmt.Errorf("%w\n  %s", err, strings.Join(s.lines, "\n  "))
}

func (s *Step) animate() {
	const clearLine = "\r\x1b[K"
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	ticker := time.NewTicker(120 * time.Millisecond)
	defer ticker.Stop()
	for i := 0; ; i++ {
		head := fmt.Sprintf("jetable: %s (%s)", s.title, time.Since(s.start).Round(time.Second))
		select {
		case <-s.stop:
			fmt.Fprintln(os.Stderr, clearLine+head)
			return
		case <-ticker.C:
		}
		line := []rune(fmt.Sprintf("%s %c %s", head, frames[i%len(frames)], printable.Line(s.lastLine())))
		if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 1 {
			line = line[:min(len(line), width-1)]
		}
		fmt.Fprint(os.Stderr, clearLine+string(line))
	}
}

func (s *Step) lastLine() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.lines) == 0 {
		return ""
	}
	return strings.TrimSpace(s.lines[len(s.lines)-1])
}
