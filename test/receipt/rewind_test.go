//go:build linux

package receipt

import (
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestRewindWithNoMachine(t *testing.T) {
	b := box.New(t).Behind(settings.Process, "")
	b.Host("seq 30 >list; git init -q")
	b.Must("run", "-d", "--name", "box", "--", "sleep", "1d")
	for _, script := range []string{"sed -i 1s/.*/one/ list; echo one >.git/hooks/pre-push", "sed -i 15s/.*/two/ list; echo two >.git/hooks/pre-push; mkdir made"} {
		b.Must("exec", "box", "--", "sh", "-ec", script)
	}
	b.Host("sed -i 30s/.*/mine/ list")
	has := func(want string) {
		t.Helper()
		box.Equal(t, b.Host("echo $(grep [a-z] list; ls)"), want)
	}
	redo := "`jetable undo --redo " + receiptOf(t, b).ID + "` takes that back\n"

	first := b.Run("rewind", "1")
	if expect(t, first, 0, "only files and conversation go back", "the process wall takes no snapshot"); !strings.HasSuffix(first.Stderr, redo) {
		t.Error(first)
	}
	has("one mine list")
	box.Holds(t, b.Must("diff", "--held"), "+one")
	expect(t, b.Run("rewind", "box", "1"), 0, "nothing to rewind")
	b.Must("stop", "box")
	b.Must("rewind", "box", "0")
	has("mine list")
	b.Must("rewind", "2")
	has("one two mine list made")
	for _, want := range []string{"mine list", "one mine list", "one two mine list made"} {
		b.Must("undo", "--redo")
		has(want)
	}

	b.Host("sed -i 15s/.*/conflict/ list")
	expect(t, b.Run("rewind", "1"), 0, "kept list", "--force")
	b.Must("rewind", "--force", "1")
	has("one list")

	expect(t, b.Run("rewind", "3"), 125, "has no turn 3: its last is 2")
	expect(t, b.Run("rewind", "box"), 125, "is not a turn's number")
	expect(t, b.Run("rewind"), 125, "use `jetable rewind [ID] N`")
}
