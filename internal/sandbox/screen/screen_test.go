package screen

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/wire"
)

var small = wire.Size{Rows: 5, Cols: 20}

func after(t *testing.T, output string) *Screen {
	s := New(small, func([]byte) {})
	t.Cleanup(s.Close)
	s.Write([]byte(output))
	return s
}

func TestATitleIsNotDrawn(t *testing.T) {
	s := after(t, "\x1b]0;\xe2")
	s.Write([]byte("\x9c\xb3 title\a✳"))
	if got := strings.TrimSpace(s.emulator.Render()); got != "✳" {
		t.Errorf("the screen shows %q", got)
	}
}

func TestDrawingGivesTheSameScreen(t *testing.T) {
	var long strings.Builder
	for n := range 30 {
		fmt.Fprintf(&long, "line %d\r\n", n)
	}
	for name, output := range map[string]string{
		"nothing":      "",
		"a prompt":     "$ ls\r\n\x1b[1;34mdir\x1b[m 日本語\r\n$ ",
		"scrolled":     long.String() + "$ ",
		"full screen":  "before\x1b[?1049h\x1b[?25l\x1b[?2004h\x1b[>1u\x1b[5;1H\x1b[7m12345678901234567890\x1b[m\x1b[2;3H",
		"overwritten":  "wait...\r\x1b[Kdone",
		"modes undone": "\x1b[?1000h\x1b[?1000l\x1b[>1u\x1b[<u",
	} {
		first := after(t, output)
		second := after(t, string(first.Draw()))
		state := func(s *Screen) string {
			e := s.emulator
			return fmt.Sprintf("%q %v %v %v %v %v %v", e.Render(), e.CursorPosition(), e.CursorHidden(), e.IsAltScreen(), s.modes[2004], s.modes[1000], s.keys)
		}
		if state(first) != state(second) {
			t.Errorf("%s:\n%s\nbecame\n%s", name, state(first), state(second))
		}
	}
	if drawn := string(after(t, long.String()).Draw()); !strings.Contains(drawn, "line 0") {
		t.Errorf("what scrolled away is lost: %q", drawn)
	}
}

func TestShrinkingKeepsTheCursorsLine(t *testing.T) {
	s := after(t, "1\r\n2\r\n3\r\n4\r\nprompt")
	s.Resize(wire.Size{Rows: 2, Cols: 20})
	if got := strings.Fields(s.emulator.String()); fmt.Sprint(got) != "[4 prompt]" {
		t.Error(got)
	}
}

func TestCellsAreSmall(t *testing.T) {
	s := after(t, "\x1b]8;;"+strings.Repeat("link", 1000)+"\aa"+strings.Repeat("\u0301", 30000)+"b")
	if drawn := s.Draw(); len(drawn) > 100*maxCell {
		t.Errorf("one line takes %d bytes", len(drawn))
	}
}

func TestPlain(t *testing.T) {
	p, got := NewPlain(), ""
	for _, b := range []byte("\x1b[31mré\x1b[m\x1b]52;c;AAAA\a\x1b[6n\x07d\t\r\n") {
		got += string(p.Filter([]byte{b}))
	}
	if got != "réd\t\r\n" {
		t.Errorf("%q", got)
	}
}

// Whatever a guest prints, the screen can be drawn, and the plain text has no control sequence.
func FuzzOutput(f *testing.F) {
	for _, seed := range []string{
		"\x1b[999;999H\x1b[999@\x1b[999L", "\x1b[9;1r\x1b[5S", "\x1b[1;99r\x1b[99T\x1b[99M", "\x1b[?69h\x1b[9;99s\x1b[9P",
		"x\x1b[2000000000b", "\x1b[2000000000I\x1b[2000000000Z\x1b[2000000000X\x1b[2000000000S", "\x1b]8;;\x9b\x1b\\\xff\xc2\x9b", "\x1b[6n\x1b[c\x1bc",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) {
		s := after(t, output)
		s.Resize(wire.Size{Rows: 3, Cols: 7})
		if s.Draw(); len(s.Draw()) == 0 {
			t.Error("nothing is drawn")
		}
		if plain := string(NewPlain().Filter([]byte(output))); strings.ContainsAny(plain, "\x1b\u009b\a") {
			t.Errorf("%q", plain)
		}
	})
}
