//go:build linux && slow

package formats

import (
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

const firstRelease = "796f1d2"

// releaseData is the release's own store, with the image that it built.
func releaseData() string { return filepath.Join(filepath.Dir(box.ProgramAt(firstRelease)), "data") }

func init() {
	box.Also(box.BuiltAt(firstRelease), box.RanAs(box.ProgramAt(firstRelease), releaseData(), "run", "--offline", "--", "true"))
}

// Saved memory has the release's guest program in it, which today's host has to serve.
func TestAMachineThatTheReleaseSavedGoesOn(t *testing.T) {
	b := box.New(t)
	data := t.TempDir()
	b.Env = append(b.Env, "XDG_DATA_HOME="+data, "OLD="+box.ProgramAt(firstRelease), "STORE="+releaseData())
	t.Cleanup(func() { b.Run("rm", "--force", "old", "copy") })
	// It counts in its memory alone, and writes each sum to a file that it keeps open.
	const (
		counter = `mkfifo /tmp/answer /tmp/ask; exec 3>>sums; n=0; while read add </tmp/ask; do n=$((n+add)); echo $n >&3; echo $n >/tmp/answer; done`
		add     = `until [ -p /tmp/ask ]; do sleep .1; done; echo $0 >/tmp/ask; cat /tmp/answer`
	)
	b.Write("edited", "first")
	b.Host(`cp -a --sparse=always "$STORE"/. "$XDG_DATA_HOME"
		"$OLD" run -d --keep --offline --name old -- sh -c '` + counter + `'
		"$OLD" exec old -- sh -c 'cat edited; ` + add + `' 1
		"$OLD" snapshot old first
		"$OLD" exec old -- sh -c '` + add + `' 10
		"$OLD" stop --save old`)
	sh := func(name, script string, args ...string) string {
		t.Helper()
		return b.Must(append([]string{"exec", name, "--", "sh", "-ec", script}, args...)...)
	}

	b.Write("edited", "while saved")
	b.Must("start", "old")
	box.Equal(t, sh("old", add, "100")+" "+sh("old", "cat edited"), "111 while saved")
	box.Equal(t, b.Read("sums"), "1\n11\n111\n")

	const sum = "cd tree; find . -type f | LC_ALL=C sort | xargs cksum | cksum"
	b.Host("mkdir tree; head -c 100M /dev/urandom >tree/large") // a guest of today would be told to wait for this one
	written := sh("old", "cp -r /usr/share/perl/ tree; echo held >.envrc; echo over 1<>tree/large; "+sum)
	box.Equal(t, b.Host("test ! -e .envrc; "+sum), written)
	b.Write("edited", "while running")
	box.Await(t, "the host's edit to show", func() bool { return sh("old", "cat edited") == "while running" })

	b.Must("fork", "old", "copy")
	b.Must("stop", "--save", "old")
	box.Equal(t, sh("copy", add, "1000"), "1111")
	b.Must("rm", "--force", "copy")
	b.Must("start", "old")
	b.Must("restore", "old", "first")
	box.Equal(t, sh("old", add, "2")+" "+sh("old", "ls tree"), "3 large")
	box.Equal(t, b.Read("sums"), "1\n3\n")
}
