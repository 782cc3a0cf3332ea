package job

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
	"golang.org/x/text/width"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
)

// The limits on what an agent can put in the log: in all, and at a time.
const (
	maxLog       = 32 << 20
	maxLogLines  = 40
	maxLineBytes = 2000
)

const clearLine = "\r\x1b[K"

// A display writes a job's progress: plain lines to the log and to the screen,
// and on a terminal a last line that moves.
type display struct {
	mu     sync.Mutex
	log    io.Writer
	screen io.Writer // nil in the background
	logged int

	started time.Time // zero unless the last line is shown
	tokens  int64
	usd     float64
	doing   string
}

// say shows one of jetable's own remarks.
func (d *display) say(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.print("", fmt.Sprintf(format, args...))
}

// quote shows text from the guest, set off so that it cannot pass for jetable's.
func (d *display) quote(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if text = strings.TrimSpace(text); text == "" || d.logged > maxLog {
		return
	}
	if d.print("  | ", text); d.logged > maxLog {
		d.print("", "the log is full; the agent's further output is left out")
	}
}

func (d *display) print(prefix, text string) {
	lines := strings.SplitN(text, "\n", maxLogLines+1)
	if len(lines) > maxLogLines {
		lines[maxLogLines] = "..."
	}
	var b strings.Builder
	for _, line := range lines {
		if len(line) > maxLineBytes {
			line = strings.ToValidUTF8(line[:maxLineBytes], "") + "..."
		}
		fmt.Fprintf(&b, "%s %s%s\n", time.Now().Format(time.TimeOnly), prefix, printable.Text(line))
	}
	n, _ := io.WriteString(d.log, b.String())
	d.logged += n
	if !d.started.IsZero() {
		fmt.Fprint(d.screen, clearLine, b.String(), d.status())
	} else if d.screen != nil {
		fmt.Fprint(d.screen, b.String())
	}
}

// update changes what the last line shows.
func (d *display) update(change func(*display)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(d)
}

func (d *display) status() string {
	doing, _, _ := strings.Cut(d.doing, "\n")
	text := fmt.Sprintf("%s · %s tokens", time.Since(d.started).Round(time.Second), receipt.Number(d.tokens))
	if d.usd > 0 {
		text += " · " + receipt.Dollars(d.usd)
	}
	text += " · " + printable.Line(doing[:min(len(doing), maxLineBytes)])
	room, _, _ := term.GetSize(int(os.Stderr.Fd()))
	for i, r := range text {
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			room--
		}
		if room--; room < 1 {
			return text[:i]
		}
	}
	return text
}

// animate keeps the last line moving, on a terminal, until stop is called.
func (d *display) animate() (stop func()) {
	if d.screen == nil || !term.IsTerminal(int(os.Stderr.Fd())) || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	d.update(func(d *display) { d.started = time.Now() })
	done := make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(500 * time.Millisecond):
				d.update(func(d *display) { fmt.Fprint(d.screen, clearLine, d.status()) })
			}
		}
	})
	return func() {
		close(done)
		ticking.Wait()
		d.update(func(d *display) { d.started = time.Time{} })
		fmt.Fprint(d.screen, clearLine)
	}
}
