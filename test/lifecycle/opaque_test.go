//go:build linux && slow

package lifecycle

import (
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// Such a computer takes the path that a Mac does: each machine gets a copy of the file that it would have mapped.
func TestWhereNoProcessMayReadAnother(t *testing.T) {
	const forbid = `kernel=/proc/sys/kernel; boot=$(cat $kernel/random/boot_id)
		mount -t tmpfs none $kernel; mkdir $kernel/yama $kernel/random; echo 3 >$kernel/yama/ptrace_scope; echo $boot >$kernel/random/boot_id; exec "$@"`
	u := newUser(t)
	start := func(name string, args ...string) {
		t.Helper()
		if r := u.Finish(u.HostCommand("unshare", append([]string{"--mount", "sh", "-ec", forbid, "sh", box.Program()}, args...)...)); r.Status != 0 {
			t.Fatal(r)
		}
		if line := u.Read(u.process(name) + "cmdline"); !strings.Contains(line, "share=on") {
			t.Errorf("%s has no memory of its own: %q", name, line)
		}
	}
	start("box", "run", "-d", "--keep", "--name", "box", "--", "sh", "-c", counter)
	u.advance("box", "1")
	u.Must("stop", "--save", "box")
	start("copy", "fork", "box", "copy")
	u.advance("copy", "10")
	before := u.diskUse("copy")
	if u.Must("snapshot", "copy", "eleven"); u.diskUse("copy")-before > 15e6 {
		t.Errorf("a snapshot took %d bytes", u.diskUse("copy")-before)
	}
	u.advance("copy", "10")
	u.Must("restore", "copy", "eleven")
	u.want("the copy", u.values("copy"), "11 11 11")

	u.Must("stop", "--save", "copy")
	u.want("the copy, where it may be read", u.values("copy"), "11 11 11")
	start("box", "start", "box")
	u.want("the first", strings.Fields(u.values("box"))[0], "1")
}
