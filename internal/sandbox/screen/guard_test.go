package screen

import (
	"bytes"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/wire"
)

func guard(output string) string {
	var shown bytes.Buffer
	g := NewGuard(&shown)
	for i := range len(output) {
		_, _ = g.Write([]byte{output[i]})
	}
	return shown.String()
}

func TestAProgramMayDrawAndAskWhatTheTerminalCanDo(t *testing.T) {
	for _, output := range []string{
		"plain ✳ text\r\n\a", "\x1b[1;38:2::1:2:3mé\x1b[m\x1b[?1049h\x1b[?2004;1000h\x1b[>1u\x1b[2 q\x1b7\x1b(0\x1bM", "\x1b[c\x1b[6n\x1b[>q\x1b[?2026$p\x1b[16t",
		"\x1b]0;✳ title\a\x1b]8;;https://example.test\x1b\\\x1b]11;?\a\x1b]4;1;?\a\x1b]9;4;1;50\a\x1b]9;done\a", "\x1b]52;c;aGVsbG8K\a", "\x1bP0;1q#0~~\x1b\\",
	} {
		if got := guard(output); got != output {
			t.Errorf("%q became %q", output, got)
		}
	}
}

func TestAProgramCannotReadTheClipboardOrTypeOnTheTerminal(t *testing.T) {
	for _, output := range []string{
		"\x1b]52;c;?\a", "\x1b]52;;?\x1b\\", "\x1b]052;c;?\a", "\x1b]5\x002;c;?\a", "\x1bPtmux;\x1b\x1b]52;c;?\a\x1b\\", "\x1b]5522;type=read;\x1b\\", "\x1b]1337;Copy=:\a",
		"\x1b]52;c;HWQ=\a", // Ctrl-] d, for the user to paste
		"\x1b[21t", "\x1b[021t", "\x1bP$q\x1dd\x1b\\", "\x1bP+q1d\x1b\\", "\x1bP1;1|17/1d\x1b\\", "\x05", "\x1b_Gt=f;L2V0Yw==\x1b\\", "\x1b[1;1;1;1;9;9*y", "\x1b[5i",
		"\x1b]11;#000\a", "\x1b]10;#000;?\a", "\x1b]4;1;#000;2;?\a", "\x1b[?2l", "\x1b[?9001h", "\x1b]9;7;calc\a", "\x1b]0;never ended", "\u009d",
	} {
		if got := strings.TrimSuffix(guard(output), "\x1b\\"); got != "" {
			t.Errorf("%q was passed on as %q", output, got)
		}
	}
}

func FuzzGuard(f *testing.F) {
	f.Add("a\x1b]52;c;?\a\x1b[?1;2h\xc2\x9d\x1b\x1b]0;\x18\x1b[2\n1t")
	f.Fuzz(func(t *testing.T, output string) {
		shown := guard(output)
		if again := guard(shown); again != shown || strings.Contains(shown, "]52;c;?\a") && strings.Contains(shown, "\x1b]52;c;?") {
			t.Errorf("%q was passed on as %q, and that as %q", output, shown, again)
		}
	})
}

func TestTheScreenComesBackFromUnderTheMenuAndANotice(t *testing.T) {
	for _, drawn := range []string{"one\r\n\x1b[1mtwo\x1b[m\r\nlast\x1b[A\x1b[?2004h\x1b[?25l", "\x1b[?1049h\x1b[31mfull\x1b[m\x1b[5;1Hfoot\x1b[2;2H\x1b[?1000h\x1b[?7l"} {
		size := wire.Size{Rows: 5, Cols: 20}
		known, terminal := New(size, func([]byte) {}), New(size, func([]byte) {})
		terminal.Write([]byte("$ jetable\r\n" + drawn))
		known.Write([]byte(drawn))
		before := string(terminal.Draw())
		draw, lift, _ := known.Overlay("a notice")
		if terminal.Write(draw); !strings.Contains(string(terminal.Draw()), "a notice") {
			t.Errorf("no notice in %q", terminal.Draw())
		}
		terminal.Write(bytes.Join([][]byte{lift, known.Leave(), []byte(Blank + "the menu"), known.Return()}, nil))
		if after := string(terminal.Draw()); after != before+"\x1b[>4;0m" {
			t.Errorf("the screen was\n%q, and is\n%q", before, after)
		}
		known.Close()
		terminal.Close()
	}
}
