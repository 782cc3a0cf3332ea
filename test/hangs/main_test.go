//go:build linux

// Package hangs has real guests die, stall and run out of memory, and checks that jetable ends, and says why.
// The supervisor's own tests have many more orders of events, with no machine.
package hangs

import (
	"os"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

func TestMain(m *testing.M) { box.Main(m) }

func ends(t *testing.T, r box.Result, status int, message ...string) {
	t.Helper()
	if r.Status != status {
		t.Errorf("want the status %d: %v", status, r)
	}
	box.Holds(t, r.Stderr, message...)
}

func nothingIsLeft(t *testing.T, b *box.Box) {
	t.Helper()
	if left, _ := os.ReadDir(b.Dirs().Sandboxes()); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

// freezeFileServer stops the guest's file server in a way that no signal undoes.
const freezeFileServer = `sudo sh -ec 'cd /sys/fs/cgroup; mkdir cold; pgrep -f ^@jetable-sharefs >cold/cgroup.procs; echo 1 >cold/cgroup.freeze'`

const silent = "the sandbox stopped answering, and was ended"
