package screen

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
)

// These let jetable write on the real terminal that shows the same as the Screen, and then undo that.

// plainModes puts out of force all that a program can do to hide or garble what is written next, or to disguise a key.
const plainModes = "\x1b[?2026l\x1b]8;;\x1b\\\x1b(B\x0f\x1b[m\x1b[4l\x1b[?6l\x1b[?69l\x1b[r\x1b[?7h" +
	"\x1b[?1l\x1b[?9l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[>4m"

// Blank clears a terminal for jetable's own text, on which a paste is marked as one.
const Blank = plainModes + "\x1b[?2004h\x1b[?25l\x1b[H\x1b[2J"

// ForgetHistory keeps only what is in view.
func (s *Screen) ForgetHistory() { s.emulator.SetScrollbackSize(1) }

// Leave returns what sets the program's screen aside. The terminal keeps it, unless it is the other screen, of which there is only one.
func (s *Screen) Leave() []byte {
	var out []byte
	if !s.emulator.IsAltScreen() {
		out = append(out, "\x1b[?1049h"...)
	}
	if s.keys['u'] != "" {
		out = append(out, "\x1b[>0u"...)
	}
	return out
}

// Return is the reverse of Leave.
func (s *Screen) Return() []byte {
	defer s.survive()
	out := bytes.NewBufferString(plainModes + "\x1b[?2004l\x1b[?25h")
	if s.keys['u'] != "" {
		out.WriteString("\x1b[<u")
	}
	if s.emulator.IsAltScreen() {
		out.WriteString("\x1b[H\x1b[2J")
		s.drawView(out)
	} else {
		out.WriteString(s.region + "\x1b[?1049l")
	}
	s.drawModes(out)
	out.WriteString(s.keys['m'])
	return out.Bytes()
}

// Overlay returns what draws a text at the end of the program's last line, and what then takes it off. Both start
// from the cursor, since the program may have begun anywhere on the terminal. They are nil while that would upset it.
// inTheWay says that the cursor is on that line.
func (s *Screen) Overlay(text string) (draw, lift []byte, inTheWay bool) {
	defer s.survive()
	if s.region != "" || time.Since(s.saved) < time.Second {
		return nil, nil, false
	}
	cursor, lines := s.emulator.CursorPosition().Y, strings.Split(s.emulator.Render(), "\n")
	row := len(lines) - 1
	for row > cursor && !s.emulator.IsAltScreen() && strings.TrimSpace(ansi.Strip(lines[row])) == "" {
		row--
	}
	move := "\x1b7\x1b(B\x0f\x1b[m"
	if row < cursor {
		return nil, nil, false
	} else if row > cursor {
		move += fmt.Sprintf("\x1b[%dB", row-cursor)
	}
	text = ansi.Truncate(text, s.emulator.Width()-1, "… ")
	draw = fmt.Appendf(nil, "%s\x1b[%dG\x1b[7m%s\x1b8", move, s.emulator.Width()-ansi.StringWidth(text), text)
	return draw, fmt.Appendf(nil, "%s\r\x1b[K%s\x1b8", move, lines[row]), row == cursor
}
