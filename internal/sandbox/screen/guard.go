package screen

import (
	"io"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// The most that is held of one sequence. A longer one is dropped.
const (
	maxControl = 256
	maxString  = 4 << 20
)

// A Guard passes a program's output on to a real terminal, without the sequences that policy.go refuses.
//
// Terminals differ on broken sequences, so it writes only whole ones, and
// whole characters. Others may then write to the terminal between its writes.
type Guard struct {
	// Project is the folder whose paths the program may put on the clipboard.
	Project string
	// Nested keeps the program from switching screens, and clears this one instead.
	Nested bool

	to   io.Writer
	out  []byte
	held []byte // the sequence or the character so far
	// closing says that an escape has come inside a string.
	closing, tooLong bool
}

// NewGuard returns a guard that writes to a terminal.
func NewGuard(to io.Writer) *Guard { return &Guard{to: to} }

func (g *Guard) Write(data []byte) (int, error) {
	g.out = g.out[:0]
	for _, b := range data {
		g.advance(b)
	}
	if len(g.out) == 0 {
		return len(data), nil
	}
	_, err := g.to.Write(g.out)
	return len(data), err
}

func (g *Guard) advance(b byte) {
	switch {
	case len(g.held) == 0:
		g.begin(b)
	case g.held[0] != ansi.ESC:
		g.continueCharacter(b)
	case b == ansi.CAN || b == ansi.SUB:
		g.reset()
	case len(g.held) > 1 && startsString(g.held[1]):
		g.continueString(b)
	default:
		g.continueControl(b)
	}
}

// startsString reports whether ESC and b begin a sequence that runs to a terminator. k is GNU screen's title.
func startsString(b byte) bool {
	return b == ']' || b == 'P' || b == '_' || b == '^' || b == 'X' || b == 'k'
}

func (g *Guard) reset() { g.held, g.closing, g.tooLong = g.held[:0], false, false }

func (g *Guard) hold(b byte, most int) {
	if g.tooLong = g.tooLong || len(g.held) >= most; !g.tooLong {
		g.held = append(g.held, b)
	}
}

func (g *Guard) begin(b byte) {
	switch {
	case b == ansi.ESC, b >= 0xc2 && b <= 0xf4:
		g.held = append(g.held, b)
	case b >= utf8.RuneSelf: // a terminal may take it for a control
		g.out = utf8.AppendRune(g.out, utf8.RuneError)
	case b != ansi.ENQ:
		g.out = append(g.out, b)
	}
}

func (g *Guard) continueCharacter(b byte) {
	if g.held = append(g.held, b); !utf8.FullRune(g.held) {
		return
	}
	r, size := utf8.DecodeRune(g.held)
	if g.reset(); r > 0x9f {
		g.out = utf8.AppendRune(g.out, r)
	}
	if size == 1 {
		g.begin(b)
	}
}

func (g *Guard) continueControl(b byte) {
	isCSI := len(g.held) > 1 && g.held[1] == '['
	switch {
	case b == ansi.ESC, b > '~':
		g.reset()
		g.begin(b)
	case b < ' ':
		g.begin(b)
	case len(g.held) == 1 && (b == '[' || startsString(b)), b < '0', isCSI && b < '@':
		g.hold(b, maxControl)
	default:
		if g.hold(b, maxControl); !g.tooLong {
			g.out = append(g.out, g.control(string(g.held))...)
		}
		g.reset()
	}
}

func (g *Guard) continueString(b byte) {
	switch {
	case g.closing && b != '\\':
		g.reset()
		g.begin(ansi.ESC)
		g.advance(b)
	case g.closing, b == ansi.BEL && g.held[1] == ']':
		if !g.tooLong && g.passes(g.held[1], string(g.held[2:])) {
			if g.out = append(g.out, g.held...); g.closing {
				g.out = append(g.out, ansi.ESC)
			}
			g.out = append(g.out, b)
		}
		g.reset()
	case b == ansi.ESC:
		g.closing = true
	default:
		g.hold(b, maxString)
	}
}
