package screen

import (
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// Plain takes the control sequences out of a program's output, so that showing
// it later leaves a terminal as it was.
type Plain struct {
	parser *ansi.Parser
	out    []byte
}

// NewPlain returns a filter for one stream.
func NewPlain() *Plain {
	p := &Plain{parser: ansi.NewParser()}
	p.parser.SetHandler(ansi.Handler{
		Print: func(r rune) {
			if !unicode.IsControl(r) {
				p.out = utf8.AppendRune(p.out, r)
			}
		},
		Execute: func(b byte) {
			if b == '\n' || b == '\r' || b == '\t' {
				p.out = append(p.out, b)
			}
		},
	})
	return p
}

// Filter returns the text of the stream's next bytes. It is valid until the next call.
func (p *Plain) Filter(data []byte) []byte {
	p.out = p.out[:0]
	for _, b := range data {
		p.parser.Advance(b)
	}
	return p.out
}
