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
