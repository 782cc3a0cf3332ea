//go:build linux

package lifecycle

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// This agent runs each line that it reads as a turn, and has a count in its memory.
const shellAgent = `[agents.lines]
command = ["bash", "-c", 'while echo "ready $((n++))."; read line; do $TURN begin "$line"; eval "$line"; $TURN end </dev/null; done']
env.TURN = "{turn}"
`

func TestRewindOfAThrowawayMachine(t *testing.T) {
	u := newUser(t)
	u.Write(filepath.Join(u.Dirs().Config, "config.toml"), shellAgent)
	terminal := u.Terminal(u.Command("--agent", "lines", "--name", "box"))
	terminal.Expect(`ready 0\.`)
	turn := func(line, then string) {
		terminal.Type(line + "\n")
		terminal.Expect(then)
	}
	const look = "echo saw $n $(cat project; dd if=$HOME/disk iflag=direct status=none)."
	turn("echo one | tee project >~/disk", `ready 1\.`)
	large := "" // which seals a layer
	if box.Slow {
		large = "; dd if=/dev/zero of=$HOME/large bs=1M count=70 oflag=direct"
	}
	turn("echo two | tee project >~/disk"+large, `ready 2\.`)

	u.expect(0, "rewound the machine and 1 path to the end of turn 1", "rewind", "1")
	terminal.Expect(`ready 1\.`)
	turn(look, `saw 2 one one\.`)
	u.Must("undo", "--redo")
	turn(look, `saw 3 two two\.`)
	if box.Slow {
		u.Must("rewind", "2")
		turn(look+" $(stat -c %s ~/large)", `saw 3 two two\. 73400320`)
	}
	u.Must("stop", "box")
	u.expect(0, "the sandbox has ended", "rewind", "1")
	u.want("on the host", u.Read("project"), "one\n")
	if left, _ := os.ReadDir(u.Dirs().Sandboxes()); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
