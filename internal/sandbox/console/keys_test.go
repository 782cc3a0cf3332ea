package console

import (
	"io"
	"strings"
	"testing"
)

func TestDetachKeys(t *testing.T) {
	for _, c := range []struct {
		typed  []string
		passed string
		leaves bool
	}{
		{[]string{"d\x1b[A\x1b", "d"}, "d\x1b[A\x1bd", false},
		{[]string{"ab\x1dd", "more"}, "ab", true},
		{[]string{"\x1d", "D"}, "", true},
		{[]string{"\x1d", "\x04"}, "", true},
		{[]string{"\x1dxd"}, "\x1dxd", false},
		{[]string{"\x1d", "\x1d", "d"}, "\x1dd", false},
		{[]string{"\x1b[27;5;93~", "d"}, "", true},
		{[]string{"\x1b[93;5u", "\x1b[93;5:3u", "\x1b[100u"}, "\x1b[93;5:3u", true},
		{[]string{"\x1b[93u", "d"}, "\x1b[93ud", false},
	} {
		var reads []io.Reader
		for _, part := range c.typed {
			reads = append(reads, strings.NewReader(part))
		}
		left := false
		passed, err := io.ReadAll(&keys{from: io.MultiReader(reads...), detach: func() { left = true }})
		if string(passed) != c.passed || left != c.leaves || err != nil {
			t.Errorf("%q passed %q and left: %v (%v)", c.typed, passed, left, err)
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
		passed, err := io.ReadAll(&keys{from: strings.NewReader(c.typed), quit: func() { quit = true }, interrupt: func() { interrupts++ }})
		if string(passed) != c.passed || interrupts != c.interrupts || quit != c.quits || err != nil {
			t.Errorf("%q passed %q with %d interrupts, and quit: %v (%v)", c.typed, passed, interrupts, quit, err)
		}
	}
}

func TestKeysAreSeenBehindInputThatNobodyTakes(t *testing.T) {
	quit := make(chan struct{})
	readAhead(t.Context(), &keys{from: strings.NewReader(strings.Repeat("paste", 1<<18) + "\x1dQ"), quit: func() { close(quit) }})
	<-quit
}
