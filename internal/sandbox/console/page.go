package console

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox/screen"
)

// A Page is the terminal while the menu has it. Nothing that the guest prints reaches it.
type Page struct {
	// Notice is shown once the command has the terminal again.
	Notice string

	typed <-chan token
}

// Show replaces what is on the page. The first line is its title. It reports whether all the lines fit.
func (p *Page) Show(title string, lines ...string) (fits bool) {
	now := size()
	rows := []string{"\x1b[1m" + ansi.Truncate(printable.Line(title), int(now.Cols), "…") + "\x1b[m", ""}
	for _, line := range lines {
		// A line that is too long is left to the terminal to wrap, so that it can be copied whole.
		rows = append(rows, printable.Line(line))
	}
	used := 0
	for i, row := range rows {
		if used += 1 + max(0, ansi.StringWidth(row)-1)/int(now.Cols); used > int(now.Rows) {
			rows = rows[:i]
			break
		}
	}
	_, _ = io.WriteString(os.Stdout, screen.Blank+strings.Join(rows, "\r\n"))
	return used <= int(now.Rows)
}

// Key waits for the user to press one. What is pasted, and what the terminal replies, is passed over.
// It returns Escape if that is in doubt, or if the command has ended.
func (p *Page) Key(ctx context.Context) rune {
	for {
		select {
		case t, open := <-p.typed:
			if !open || t.unsure {
				return ansi.ESC
			} else if t.key != 0 {
				return t.key
			}
		case <-ctx.Done():
			return ansi.ESC
		}
	}
}

// Run gives the page to a program of this computer, until that ends. If it took no key, what it has printed stays until the next.
func (p *Page) Run(ctx context.Context, command *exec.Cmd) error {
	window := func() *pty.Winsize { return &pty.Winsize{Rows: size().Rows, Cols: size().Cols} }
	terminal, err := pty.StartWithSize(command, window())
	if err != nil {
		return err
	}
	defer terminal.Close()
	_, _ = io.WriteString(os.Stdout, screen.Blank+"\x1b[?25h\x1b[?2004l")
	guard, ended := screen.NewGuard(os.Stdout), make(chan error, 1)
	guard.Nested = true
	go func() {
		_, _ = io.Copy(guard, terminal)
		ended <- command.Wait()
	}()
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	for typed, done, keyed := p.typed, ctx.Done(), false; ; {
		select {
		case err := <-ended:
			if err != nil && !errors.As(err, new(*exec.ExitError)) { // or it has said why
				return err
			} else if !keyed {
				_, _ = io.WriteString(os.Stdout, "\x1b[?2004h\r\nAny key goes back.")
				p.Key(ctx)
			}
			return nil
		case <-resized:
			_ = pty.Setsize(terminal, window())
		case t, open := <-typed:
			keyed = keyed || t.key != 0
			if _, _ = terminal.Write(t.raw); !open {
				typed = nil
			}
		case <-done:
			_, done = syscall.Kill(-command.Process.Pid, syscall.SIGHUP), nil
		}
	}
}
