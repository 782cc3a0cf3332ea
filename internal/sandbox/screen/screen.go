// Package screen remembers what a program has drawn on a terminal, so that
// another terminal can be made to show the same, and guards a real one from it.
//
// The program is the guest's. Its memory use here is bounded by the screen's
// size, and output that breaks the emulator costs only the picture.
package screen

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"

	"github.com/jetable/jetable/internal/wire"
)

const (
	maxSide    = 500
	maxCell    = 128 // bytes
	scrollback = 1000
)

// inputModes are the private modes that change what a terminal sends: cursor
// keys, mouse and focus reports, and bracketed paste.
var inputModes = []int{1, 1000, 1002, 1003, 1004, 1006, 2004}

const autowrap = 7

// A Screen is a terminal that nobody looks at. It is not safe for concurrent use.
type Screen struct {
	size     wire.Size
	answer   func([]byte)
	emulator *vt.Emulator
	modes    map[int]bool
	// keys are the sequences that last chose a key encoding, by their final byte.
	keys map[byte]string
	// region is the sequence that confines scrolling, if that is confined. saved is when the cursor was, unless it has been restored.
	region string
	saved  time.Time
	// last is the latest byte, and inCommand says that it is inside an operating system command.
	last      byte
	inCommand bool
}

// New returns a blank screen. answer gets the replies to the program's questions, and must not block.
func New(size wire.Size, answer func([]byte)) *Screen {
	s := &Screen{size: bounded(size), answer: answer}
	s.reset()
	return s
}

func bounded(size wire.Size) wire.Size {
	return wire.Size{Rows: min(max(size.Rows, 1), maxSide), Cols: min(max(size.Cols, 2), maxSide)}
}

func (s *Screen) reset() {
	e := vt.NewEmulator(int(s.size.Cols), int(s.size.Rows))
	s.emulator, s.modes, s.keys, s.region = e, map[int]bool{autowrap: true}, map[byte]string{}, ""
	e.SetScrollbackSize(scrollback)
	note := func(on bool) func(ansi.Mode) {
		return func(mode ansi.Mode) {
			if _, private := mode.(ansi.DECMode); private && (slices.Contains(inputModes, mode.Mode()) || mode.Mode() == autowrap) {
				s.modes[mode.Mode()] = on
			}
		}
	}
	e.SetCallbacks(vt.Callbacks{EnableMode: note(true), DisableMode: note(false)})
	e.RegisterCsiHandler(ansi.Command('>', 0, 'u'), func(p ansi.Params) bool { // kitty's protocol
		flags, _, _ := p.Param(0, 0)
		s.keys['u'] = fmt.Sprintf("\x1b[>%du", flags)
		return true
	})
	e.RegisterCsiHandler(ansi.Command('<', 0, 'u'), func(ansi.Params) bool {
		delete(s.keys, 'u')
		return true
	})
	e.RegisterCsiHandler(ansi.Command('>', 0, 'm'), func(p ansi.Params) bool { // xterm's
		if resource, _, _ := p.Param(0, 0); resource == 4 {
			level, _, _ := p.Param(1, 0)
			s.keys['m'] = fmt.Sprintf("\x1b[>4;%dm", level)
		}
		return true
	})
	e.RegisterCsiHandler('r', func(p ansi.Params) bool {
		top, _, _ := p.Param(0, 1)
		bottom, _, _ := p.Param(1, 0)
		if s.region = ""; top > 1 || bottom > 0 && bottom < e.Height() {
			s.region = fmt.Sprintf("\x1b[%d;%dr", top, bottom)
		}
		return false
	})
	for final, when := range map[int]func() time.Time{'7': time.Now, '8': func() time.Time { return time.Time{} }} {
		e.RegisterEscHandler(final, func() bool { s.saved = when(); return false })
	}
	e.RegisterOscHandler(8, func([]byte) bool { return true }) // each cell could hold a link of any length
	for _, final := range []byte("@ILMPSTXZb") {               // these repeat something, as often as the guest says
		e.RegisterCsiHandler(int(final), func(p ansi.Params) bool {
			if count, _, _ := p.Param(0, 1); count > maxSide {
				p[0] = maxSide
			}
			return false
		})
	}
	go func() {
		buffer := make([]byte, 256)
		for n, err := e.Read(buffer); err == nil; n, err = e.Read(buffer) {
			s.answer(bytes.Clone(buffer[:n]))
		}
	}()
}

// survive starts afresh if the emulator has panicked.
func (s *Screen) survive() {
	if recover() != nil {
		s.Close()
		s.reset()
	}
}

// Write takes the program's output.
func (s *Screen) Write(data []byte) {
	defer s.survive()
	// A cell would hold any number of combining marks, but only from one write.
	start, run := 0, 0
	for i, b := range data {
		s.inCommand = s.last == ansi.ESC && b == ']' || s.inCommand && b != ansi.BEL && b != ansi.ESC && b != ansi.CAN && b != ansi.SUB
		s.last = b
		if run++; b < utf8.RuneSelf {
			run = 0
		} else if s.inCommand && b == ansi.ST { // part of a character, as in the title "✳", which the emulator would take for the end
			_, _ = s.emulator.Write(data[start:i])
			start = i + 1
		} else if run > maxCell && utf8.RuneStart(b) {
			_, _ = s.emulator.Write(data[start:i])
			start, run = i, 0
		}
	}
	_, _ = s.emulator.Write(data[start:])
}

// Resize changes the size. Like a terminal, it keeps the cursor's line in view.
func (s *Screen) Resize(size wire.Size) {
	defer s.survive()
	s.size, s.region = bounded(size), ""
	cursor := s.emulator.CursorPosition()
	if over := cursor.Y + 1 - int(s.size.Rows); over > 0 && !s.emulator.IsAltScreen() {
		_, _ = fmt.Fprintf(s.emulator, "\x1b[%dH%s\x1b[%d;%dH", s.emulator.Height(), strings.Repeat("\n", over), s.size.Rows, cursor.X+1)
	}
	s.emulator.Resize(int(s.size.Cols), int(s.size.Rows))
}

// Draw returns the output that makes a terminal of the same size show this screen, and send the same keys.
func (s *Screen) Draw() []byte {
	defer s.survive()
	e := s.emulator
	var out bytes.Buffer
	if e.IsAltScreen() {
		out.WriteString("\x1b[?1049h\x1b[H\x1b[2J")
	} else { // what the terminal had scrolls away, and stays in its history
		out.WriteString("\r" + strings.Repeat("\n", e.Height()) + "\x1b[H")
		for _, line := range e.Scrollback().Lines() {
			out.WriteString(line.Render() + "\x1b[m\r\n")
		}
	}
	s.drawView(&out)
	s.drawModes(&out)
	for _, final := range slices.Sorted(maps.Keys(s.keys)) {
		out.WriteString(s.keys[final])
	}
	return out.Bytes()
}

func (s *Screen) drawView(out *bytes.Buffer) {
	out.WriteString(strings.ReplaceAll(s.emulator.Render(), "\n", "\r\n"))
	cursor := s.emulator.CursorPosition()
	fmt.Fprintf(out, "\x1b[m%s\x1b[%d;%dH", s.region, cursor.Y+1, cursor.X+1)
}

func (s *Screen) drawModes(out *bytes.Buffer) {
	if s.emulator.CursorHidden() {
		out.WriteString("\x1b[?25l")
	}
	if !s.modes[autowrap] {
		out.WriteString("\x1b[?7l")
	}
	for _, mode := range inputModes {
		if s.modes[mode] {
			fmt.Fprintf(out, "\x1b[?%dh", mode)
		}
	}
}

// Close ends the answers.
func (s *Screen) Close() {
	if pipe, ok := s.emulator.InputPipe().(interface{ Close() error }); ok {
		_ = pipe.Close()
	}
}
