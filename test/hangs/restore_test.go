//go:build linux

package hangs

import (
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

func TestAFailedRestoreChangesNothing(t *testing.T) {
	b := box.New(t)
	b.Write("../lib/file", "library")
	b.Must("run", "-d", "--offline", "--memory", "256M", "--name", "box", "--share", "../lib", "--", "sleep", "10000")
	t.Cleanup(func() { b.Run("rm", "--force", "box") })
	set := func(word string) { b.Must("exec", "box", "--", "sh", "-c", "echo "+word+" | tee /dev/shm/word >word") }
	has := func(word string) {
		t.Helper()
		box.Equal(t, b.Must("exec", "box", "--", "cat", "/dev/shm/word", "word"), word+"\n"+word)
		box.Equal(t, b.Read("word"), word+"\n")
	}
	set("then")
	b.Must("snapshot", "box", "one")
	set("now")
	snapshots := func() string { return b.Host("ls " + b.Dirs().Sandboxes() + "/box/snapshots") }

	b.Host("mv ../lib ../lib2")
	ends(t, b.Run("restore", "box", "one"), 125, "cannot restore one, and box is as it was", "/lib is gone")
	has("now")
	box.Equal(t, snapshots(), "one")
	b.Host("mv ../lib2 ../lib")

	if box.Slow { // only QEMU finds this out, when the old machine is gone
		top := b.Host("ls -v " + b.Dirs().Sandboxes() + "/box/snapshots/one/machine/disk.* | tail -1")
		b.Host("mv " + top + " ../top; echo damaged >" + top)
		ends(t, b.Run("restore", "box", "one"), 125, "cannot restore one, and box is as it was")
		has("now")
		box.Equal(t, snapshots(), "one")
		b.Host("mv ../top " + top)
	}
	b.Must("restore", "box", "one")
	has("then")
}
