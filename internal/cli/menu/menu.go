// Package menu is what Ctrl-] opens over a sandbox's command, and what else the user does from that one terminal.
//
// The guest proposes: it is refused a host, listens on a port, or asks for a link to be
// opened. All of that is shown as text, and nothing comes of it without the user's key.
package menu

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/charmbracelet/x/ansi"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/desktop"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
)

// A Menu is a console.Companion.
type Menu struct {
	host    sandbox.Recorder
	sandbox sandbox.Sandbox
	dirs    dirs.Dirs
	// on is the host's name for --on.
	on      string
	desktop desktop.Desktop
	// receipt is nil for a sandbox that has none here.
	receipt *receipt.Receipt
	pending pending
}

// New returns the menu of a sandbox on the host that --on calls on.
func New(host sandbox.Recorder, s sandbox.Sandbox, d dirs.Dirs, on string) *Menu {
	record := s.Record()
	m := &Menu{host: host, sandbox: s, dirs: d, on: on}
	m.desktop.Shared = slices.DeleteFunc(append([]string{record.Project}, record.Shared...), func(dir string) bool { return dir == "" })
	if record.Receipt != "" {
		m.receipt, _ = receipt.Find(d.Receipts(), record.Receipt)
	}
	return m
}

// A visit lasts from Ctrl-] until the command has the terminal again.
type visit struct {
	*Menu
	*console.Page
	ctx context.Context
}

// An action returns what to tell the user on the menu, or done.
type action func() (result string)

// done closes the menu.
const done = "\x00"

// Menu implements console.Companion.
func (m *Menu) Menu(ctx context.Context, page *console.Page) error {
	v := visit{m, page, ctx}
	for result := ""; result != done; {
		refused, links := m.pending.lists() // which stay as they are shown
		actions := map[rune]action{
			'a': func() string { return v.allow(refused) }, 'o': func() string { return v.open(links) },
			'p': v.publish, 'c': v.changes, 'u': v.takeBack, 's': v.shell,
		}
		v.Show("jetable: "+m.sandbox.Record().Name, append(entries(refused, links), "", result)...)
		switch key := v.Key(ctx); key {
		case 'd', 'D', ansi.EOT:
			return console.ErrDetached
		case 'Q':
			return console.ErrGiveUp
		case console.Prefix:
			return console.ErrPrefix
		case ansi.ESC, ansi.ETX, '\r', 'q':
			return nil
		default:
			if act := actions[key]; act != nil {
				result = act()
			}
		}
	}
	return nil
}

func entries(refused, links []string) (lines []string) {
	latest := func(list []string, most int) string {
		if len(list) == 0 {
			return ""
		} else if len(list) > 1 {
			return fmt.Sprintf(": %s, and %d more", ansi.Truncate(list[0], most, "…"), len(list)-1)
		}
		return ": " + ansi.Truncate(list[0], most, "…")
	}
	if len(links) > 0 {
		lines = append(lines, "  o  open the link"+latest(links, 200))
	}
	return append(lines,
		"  a  allow what was refused"+latest(refused, 80),
		"  p  publish a port that is listening",
		"  c  see the changes, as a diff",
		"  u  take back a turn",
		"  s  open a shell",
		"  d  detach, and leave it running",
		"",
		"Esc goes back. Ctrl-] again sends that key, and Q gives up on the command.",
	)
}

// choose has the user pick one of up to nine lines, and returns its index, or -1.
func (v visit) choose(title string, lines []string) int {
	if len(lines) == 1 {
		return 0
	}
	var numbered []string
	for i, line := range lines[:min(len(lines), 9)] {
		numbered = append(numbered, fmt.Sprintf("  %d  %s", i+1, ansi.Truncate(line, 150, "…")))
	}
	v.Show(title, append(numbered, "", "Esc goes back.")...)
	if n, err := strconv.Atoi(string(v.Key(v.ctx))); err == nil && n >= 1 && n <= len(numbered) {
		return n - 1
	}
	return -1
}

// ask shows a subject in full, and returns the user's key. It returns 0 if the terminal is too small for that.
func (v visit) ask(title, subject string, choices ...string) rune {
	if !v.Show(title, slices.Concat([]string{subject, ""}, choices, []string{"", "Esc goes back."})...) {
		return 0
	}
	return v.Key(v.ctx)
}

const tooSmall = "It cannot be shown in full; make the terminal larger."

// run gives the page to another jetable.
func (v visit) run(command string, args ...string) string {
	child := v.desktop.Self(v.ctx, append([]string{command, "--on", v.on}, args...)...)
	child.Args[0], child.Cancel = "jetable", nil // the page hangs up on it
	child.Env = append(child.Env, "LESS="+os.Getenv("LESS")+" -+F")
	if err := v.Run(v.ctx, child); err != nil {
		return "cannot run jetable " + command + ": " + err.Error()
	}
	return ""
}

// leave closes the menu with a notice.
func (v visit) leave(notice string) string {
	v.Notice = notice
	return done
}
