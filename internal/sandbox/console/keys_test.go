package console

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/wire"
)

// scripted is a menu that takes one key, and a clipboard that holds an image.
type scripted struct{ keys *[]rune }

func (scripted) Watch(context.Context, func(string)) {}

func (s scripted) Menu(ctx context.Context, page *Page) error {
	key := page.Key(ctx)
	*s.keys = append(*s.keys, key)
	return map[rune]error{'d': ErrDetached, Prefix: ErrPrefix}[key]
}

func (scripted) Take(_ context.Context, p Paste) func() string {
	if p.Text != "" {
		return nil
	}
	return func() string { return "/image" }
}

func reads(parts []string) io.Reader {
	var all []io.Reader
	for _, part := range parts {
		all = append(all, strings.NewReader(part))
	}
	return io.MultiReader(all...)
}

func TestOnlyTheUsersKeysReachTheMenu(t *testing.T) {
	long := strings.Repeat("x", 3*maxPaste)
	for _, c := range []struct {
		typed        []string
		passed, menu string
	}{
		{[]string{"d\x1b[A\x1b", "d"}, "d\x1b[A\x1bd", ""},
		{[]string{"ab\x1dd", "more"}, "ab", "d"},
		{[]string{"\x1dxd"}, "d", "x"},
		{[]string{"\x1d", "\x1d", "d"}, "\x1dd", "\x1d"},
		{[]string{"\x1b[27;5;93~", "d"}, "", "d"},
		{[]string{"\x1b[93;5u", "\x1b[93;5:3u", "\x1b[100u"}, "", "d"},
		{[]string{"\x1b[93u", "d"}, "\x1b[93ud", ""},
		// Pastes and replies press no key, wherever they are cut.
		{[]string{"\x1b[200~\x1d", "d\x16\x1b[20", "1~"}, "\x1b[200~\x1dd\x16\x1b[201~", ""},
		{[]string{"\x1b[200~" + long + "\x1dd\x1b[201~"}, "\x1b[200~" + long + "\x1dd\x1b[201~", ""},
		{[]string{"\x1b]l\x1dd\x1b\\"}, "\x1b]l\x1dd\x1b\\", ""},
		{[]string{"\x1d\x1b]11;rgb:d", "ddd/aaaa\a\x1b[?1;2c\x1b[M dd\x1b[200~d\x1b[201~\x1bP1$rd\x1b\\", "x"}, "", "x"},
		{[]string{"\x1d\x1b]11;rgb:d"}, "", "\x1b"},
		// The clipboard goes only with the user's key.
		{[]string{"a\x1b]52;c;c2Vj", "cmV0\ab"}, "ab", ""},
		{[]string{"a\x1b]52;c;" + long + "\x1b\\b"}, "ab", ""},
		{[]string{"a\x16b\x1b[118;5u"}, "a\x1b[200~/image\x1b[201~b\x1b[200~/image\x1b[201~", ""},
	} {
		var menu []rune
		display := newDisplay(io.Discard, wire.Size{Rows: 5, Cols: 20})
		k := keys{typed: tokens(t.Context(), reads(c.typed)), companion: scripted{&menu}, display: display, leave: func(error) {}}
		passed, err := io.ReadAll(k.reader(t.Context()))
		if display.close(); string(passed) != c.passed || string(menu) != c.menu || err != nil {
			t.Errorf("%.80q passed %.80q, and gave the menu %q (%v)", c.typed, passed, menu, err)
		}
	}
}

func TestTheKeysThatNeedNoGuest(t *testing.T) {
	for _, c := range []struct {
		typed, passed string
		interrupts    int
		quits         bool
	}{
		{"a\x1d", "a\x1d", 0, false},
		{"Q\x1dd\x1dqQ", "Q\x1dd\x1dqQ", 0, false},
		{"\x1dQmore", "\x1d", 0, true},
		{"\x1b[93;5u\x1b[57441;2u\x1b[113;2u", "\x1b[93;5u\x1b[57441;2u", 0, true},
		{"\x03\x1b[99;5u\x1b[99;5:3u\x1b[27;5;99~\x1b[99u", "\x03\x1b[99;5u\x1b[99;5:3u\x1b[27;5;99~\x1b[99u", 3, false},
	} {
		interrupts, quit := 0, false
		k := keys{typed: tokens(t.Context(), strings.NewReader(c.typed)), leave: func(how error) { quit = errors.Is(how, ErrGiveUp) }, interrupt: func() { interrupts++ }}
		passed, err := io.ReadAll(k.reader(t.Context()))
		if string(passed) != c.passed || interrupts != c.interrupts || quit != c.quits || err != nil {
			t.Errorf("%q passed %q with %d interrupts, and quit: %v (%v)", c.typed, passed, interrupts, quit, err)
		}
	}
}

func TestKeysAreSeenBehindInputThatNobodyTakes(t *testing.T) {
	quit := make(chan struct{})
	keys{typed: tokens(t.Context(), strings.NewReader(strings.Repeat("paste", 1<<18)+"\x1dQ")), leave: func(error) { close(quit) }}.reader(t.Context())
	<-quit
}

func FuzzTyped(f *testing.F) {
	f.Add([]byte("a\x1b[200~b\x1b[201~\x1b[93;5u\x1b]11;x\a\x1b[M   \x1b[27;5;93~"), 3)
	f.Fuzz(func(t *testing.T, typed []byte, cut int) {
		var passed []byte
		s := splitter{emit: func(t token) { passed = append(passed, t.raw...) }}
		cut = int(uint(cut) % uint(len(typed)+1))
		s.feed(typed[:cut])
		s.feed(typed[cut:])
		if s.giveUp(); !bytes.Contains(typed, []byte("\x1b]5")) && !bytes.Equal(passed, typed) {
			t.Errorf("%q came out as %q", typed, passed)
		}
	})
}
