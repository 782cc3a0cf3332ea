package merge

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jetable/jetable/test/fixture/tree"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func expectSoundDiff(t tree.T, before, after []byte) {
	var made []byte
	done := 0
	for i, e := range Diff(before, after) {
		whole := !isOpen(before[:e.Start]) && (e.End == len(before) || !isOpen(before[:e.End])) && (e.ReplEnd == len(after) || !isOpen(after[:e.ReplEnd]))
		if !whole || i > 0 && e.Start <= done {
			t.Fatalf("edit %d is %+v", i, e)
		}
		made, done = append(append(made, before[done:e.Start]...), after[e.ReplStart:e.ReplEnd]...), e.End
	}
	if made = append(made, before[done:]...); !bytes.Equal(made, after) {
		t.Fatalf("the edits make %q", made)
	}
}

// repetitive draws a text whose lines are much alike.
func repetitive(t *rapid.T, least, most int, newline string) string {
	line := rapid.SampledFrom([]string{"x" + newline, newline, "xx" + newline, "}" + newline})
	return strings.Join(rapid.SliceOfN(line, least, most).Draw(t, "lines"), "")
}

func TestEditsMakeTheOtherText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		least := rapid.SampledFrom([]int{0, 200}).Draw(t, "least")
		text := func() []byte {
			return []byte(repetitive(t, least, least+20, "\n") + rapid.SampledFrom([]string{"", "x"}).Draw(t, "end"))
		}
		expectSoundDiff(t, text(), text())
	})
}

func TestUndoingAnAppendKeepsALaterOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		newline := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "newline")
		before, bad, mine := repetitive(t, 0, 8, newline), repetitive(t, 1, 4, newline), repetitive(t, 1, 4, newline)
		if got := merged(before+bad, before+bad+mine, before); got != before+mine {
			t.Fatalf("got %q", got)
		}
		// The same, where each writer starts with the newline.
		flip := func(lines string) string { return newline + strings.TrimSuffix(lines, newline) + "x" }
		before, bad, mine = before+"x", flip(bad), flip(mine)
		if got := merged(before+bad, before+bad+mine, before); got != before+mine {
			t.Fatalf("got %q", got)
		}
	})
}

// versions draws a text of distinct lines, two sets of changes that agree on each line, and their sum.
func versions(t *rapid.T) (base, ours, theirs, sum string) {
	for i := range rapid.IntRange(1, 12).Draw(t, "lines") {
		old := fmt.Sprintf("line %d\n", i)
		now := rapid.SampledFrom([]string{old, old, "", "new " + old, "before " + old + old, old + "after " + old}).Draw(t, "change")
		sides := rapid.SampledFrom([][2]string{{now, old}, {old, now}, {now, old}, {old, now}, {now, now}}).Draw(t, "sides")
		base, ours, theirs, sum = base+old, ours+sides[0], theirs+sides[1], sum+now
	}
	return base, ours, theirs, sum
}

func TestAMergeIsTheSumOfTheChanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base, ours, theirs, sum := versions(t)
		if got := merged(base, ours, theirs); got != sum && got != refused {
			t.Fatalf("%q with %q and %q is %q, want %q", base, ours, theirs, got, sum)
		}
	})
}

func TestReplacedLinesAlwaysMerge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var texts [4]string // each is changed by the sides whose bits it has
		for i, sides := range rapid.SliceOf(rapid.IntRange(0, 3)).Draw(t, "sides") {
			for version := range texts {
				texts[version] += fmt.Sprintln(i, sides&version != 0)
			}
		}
		if got := merged(texts[0], texts[1], texts[2]); got != texts[3] {
			t.Fatalf("got %q, want %q", got, texts[3])
		}
	})
}

func TestWhatGitMergesComesOutTheSame(t *testing.T) {
	dir, clean := t.TempDir(), 0
	rapid.Check(t, func(t *rapid.T) {
		base, ours, theirs, _ := versions(t)
		tree.Write(t, dir, map[string]string{"base": base, "ours": ours, "theirs": theirs})
		git := exec.Command("git", "merge-file", "-p", "ours", "base", "theirs")
		git.Dir, git.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
		want, err := git.Output()
		if conflicts := new(exec.ExitError); errors.As(err, &conflicts) && conflicts.ExitCode() < 128 {
			return
		}
		clean++
		if got := merged(base, ours, theirs); err != nil || got != string(want) {
			t.Fatalf("%q with %q and %q is %q; git says %q, %v", base, ours, theirs, got, want, err)
		}
	})
	if clean < 20 {
		t.Errorf("git merged only %d", clean)
	}
}
