package merge

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

const refused = "refused"

func merged(base, ours, theirs string) string {
	text, ok := Lines([]byte(base), []byte(ours), []byte(theirs))
	if !ok {
		return refused
	}
	return string(text)
}

func TestLines(t *testing.T) {
	// A space stands for a newline.
	for name, c := range map[string][4]string{
		"far apart":                        {"a b c ", "A b c ", "a b C ", "A b C "},
		"neighbours":                       {"a b ", "A b ", "a B ", "A B "},
		"an insertion before a change":     {"a b ", "a n b ", "a B ", "a n B "},
		"an insertion after a deletion":    {"a b c ", "a b n c ", "a c ", "a n c "},
		"the same change":                  {"a b c d ", "A b c D ", "A b c d ", "A b c D "},
		"the same change and a neighbour":  {"a b c d ", "A B c d ", "a B C d ", "A B C d "},
		"deletions that overlap":           {"a b c d ", "a d ", "a b ", "a "},
		"one line, differently":            {"a b ", "a X ", "a Y ", refused},
		"a change and a deletion":          {"a b c ", "a B c ", "a c ", refused},
		"two insertions":                   {"a b ", "a x b ", "a y b ", refused},
		"two new files":                    {"", "x ", "y ", refused},
		"an insertion among deleted lines": {"a b c d ", "a b n c d ", "a d ", refused},
		"a line that would come twice":     {"a b ", "A n b ", "a n b ", refused},
		"a deleted line that was moved":    {"a b c BAD ", "BAD a b c ", "a b c ", refused},
		"binary":                           {"a b c \x00", "A b c \x00", "a B c \x00", refused},

		"appends":                       {"a BAD ", "a BAD MINE ", "a ", "a MINE "},
		"appends to nothing":            {"BAD ", "BAD MINE ", "", "MINE "},
		"appends of one line":           {"x x x ", "x x x x ", "x x ", "x x x "},
		"appends that end alike":        {"a bad{ } ", "A bad{ } mine{ } ", "a ", "A mine{ } "},
		"insertions that start alike":   {"a # BAD z ", "a # MINE # BAD z ", "a z ", "a # MINE z "},
		"a change among the same lines": {"x x x x c d ", "y x x x c D ", "x x x c d ", "y x x c D "},

		"no last newline":                {"a BAD", "a BAD MINE", "a", "a MINE"},
		"none before":                    {"a BAD ", "a BAD MINE ", "a", "a MINE "},
		"none before, and a longer line": {"aBAD ", "aBAD MINE ", "a", "a MINE "},
		"none after":                     {"a BAD", "a BAD MINE ", "a ", "a MINE "},
		"none comes back":                {"a b BAD ", "A b BAD ", "a b", "A b"},
		"only the newline":               {"a b", "a b ", "a B", "a B "},
		"a last line that both wrote":    {"a 1", "a 10", "a ", refused},
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			with := strings.NewReplacer(" ", newline).Replace
			base, ours, theirs, want := with(c[0]), with(c[1]), with(c[2]), with(c[3])
			if got, swapped := merged(base, ours, theirs), merged(base, theirs, ours); got != want || swapped != want {
				t.Errorf("%s: got %q and %q, want %q", name, got, swapped, want)
			}
		}
	}
}

func numbered(n int, line func(int) string) []byte {
	var text []byte
	for i := range n {
		text = append(append(text, line(i)...), '\n')
	}
	return text
}

func TestThousandsOfChangesMerge(t *testing.T) {
	version := func(changed ...int) []byte {
		return numbered(20_000, func(i int) string {
			for _, rest := range changed {
				if i%4 == rest {
					return fmt.Sprint("changed ", i)
				}
			}
			return fmt.Sprint("line ", i)
		})
	}
	if got, ok := Lines(version(), version(0), version(1)); !ok || !bytes.Equal(got, version(0, 1)) {
		t.Error("merged:", ok)
	}
}

func TestAppendsToALargeLogAreNotSplitIntoLines(t *testing.T) {
	log := bytes.Repeat([]byte("the same line again\n"), 1<<20)
	after, now := fmt.Appendf(nil, "%sBAD\n", log), fmt.Appendf(nil, "%sBAD\nMINE\n", log)
	if got, ok := Lines(after, now, log); !ok || string(got) != string(log)+"MINE\n" {
		t.Error("merged:", ok)
	}
	if n := testing.AllocsPerRun(1, func() { Diff(after, now) }); n > 1 {
		t.Error(n, "allocations")
	}
}

// BenchmarkHostile shows the time for each byte, which must not grow with the size.
func BenchmarkHostile(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	for name, line := range map[string]func(version, i int) string{
		"two lines": func(_, _ int) string { return fmt.Sprint(random.IntN(2)) },
		"shuffled":  func(_, _ int) string { return fmt.Sprint(random.IntN(1 << 18)) },
		"reordered": func(version, i int) string { return fmt.Sprint(i * (1 - version*2) & (1<<16 - 1)) },
		"runs":      func(version, i int) string { return strings.Repeat("x", 1/(1+i%(1000+version))) },
		"islands": func(_, i int) string {
			if i%300 == 0 {
				return fmt.Sprint("island ", i)
			}
			return fmt.Sprint(random.IntN(8))
		},
	} {
		for _, n := range []int{1 << 16, 1 << 20} {
			var texts [3][]byte
			for version := range texts {
				texts[version] = numbered(n, func(i int) string { return line(version, i) })
			}
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				b.SetBytes(int64(len(texts[0])))
				for b.Loop() {
					Lines(texts[0], texts[1], texts[2])
				}
			})
		}
	}
}

func FuzzLines(f *testing.F) {
	f.Add([]byte("a\nBAD\n"), []byte("a\nBAD\nMINE"), []byte("a"))
	f.Add([]byte("x\r\nx\r\ny\r\n"), []byte("x\r\ny\r\ny\r\n"), []byte("z\r\nx\r\nx\r\n"))
	f.Add(bytes.Repeat([]byte("a\nb\n"), 90), bytes.Repeat([]byte("a\nc\nb\n"), 70), bytes.Repeat([]byte("b\n"), 120))
	f.Fuzz(func(t *testing.T, base, ours, theirs []byte) {
		expectSoundDiff(t, base, ours)
		text, _ := Lines(base, ours, theirs)
		known := map[string]bool{}
		for line := range strings.Lines(fmt.Sprintf("%s\n%s\n%s", base, ours, theirs)) {
			known[strings.TrimRight(line, "\r\n")] = true
		}
		for line := range strings.Lines(string(text)) {
			if !known[strings.TrimRight(line, "\r\n")] {
				t.Fatalf("nobody wrote %q", line)
			}
		}
	})
}
