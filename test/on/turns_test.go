//go:build linux

package on

import (
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestATurnOnAServerIsTakenBackHere(t *testing.T) {
	w := newWorld(t, settings.Process)
	w.Host("seq 40 >lines; seq 20000 >moved; git init -q")
	w.Must("run", "--on", "vps", "--name", "away", "-d", "--", "sleep", "600")
	turn := func(script string) { w.Must("exec", "--on", "vps", "away", "--", "sh", "-ec", script) }
	w.Host("sed -i 's/^40$/mine/' lines")
	turn("sed -i 's/^1$/good/' lines; mv moved there; echo early >.envrc")
	turn("sed -i 's/^15$/bad/' lines; echo bad >litter; echo bad >>there; echo late >.envrc")
	if diff := w.Must("diff", "--turn", "2"); !strings.Contains(diff, "-15\n+bad") || !strings.Contains(diff, "-early\n+late") || strings.Contains(diff, "good") {
		t.Error(diff)
	}
	w.Must("undo", "--turn", "2")
	turn("sed -i 's/^30$/later/' lines")
	turn("echo last >last")
	w.Must("stop", "--on", "vps", "away")
	if diff := w.Must("diff"); strings.Contains(diff, "mine") || strings.Contains(diff, "bad") {
		t.Error(diff)
	}
	if left := append(w.onServer("work/tasks/*/files"), w.onServer(".local/state/jetable/receipts/.content/*")...); len(left) > 0 {
		t.Errorf("the server keeps %q after all was fetched", left)
	}

	w.sshd.UpLimit.Store(1) // the rest needs no server
	w.Must("undo", "--turn", "4")
	box.Holds(t, w.ends(0, "apply", "--held").Stderr, "merged with other edits: lines")
	box.Equal(t, w.Host("grep [a-z] lines; cat .envrc; seq 20000 | cmp - there"), "good\nlater\nmine\nearly")
	w.lacks("litter", "moved", "last")
}
