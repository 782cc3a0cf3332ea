//go:build linux

package walls

import (
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// terminal works from the host's dash, which unlike bash never mends a terminal that a program left raw.
func (c trial) terminal(t *testing.T) {
	c.Env = append(c.Env, "TERM=xterm", "PS1=host> ", "PATH="+filepath.Dir(box.Program())+":"+c.Host("echo $PATH"))
	terminal := c.Terminal(c.HostCommand("dash", "-i"))
	terminal.Expect("host> ")
	before := terminal.Modes()
	enter := func(line, answer string) []string {
		t.Helper()
		terminal.Type(line + "\r")
		return terminal.Expect(answer)
	}

	for _, start := range []string{"jetable run", "jetable exec " + c.sandbox.Name} {
		terminal.Resize(40, 120)
		enter(start+` -- sh -c 'trap "stty size; exit" WINCH; stty size; while :; do sleep 0.1; done'`, "40 120")
		terminal.Resize(50, 160)
		terminal.Expect("50 160(?s:.*)host> ")
	}

	const prompt = `\$ $|# $`
	enter("jetable shell", prompt)
	enter(`sh -c 'trap "echo aw""ake" CONT; echo asl""eep; until read x; do :; done'`, "asleep")
	terminal.Type("\x1a")
	terminal.Expect("Stopped(?s:.*)(" + prompt + ")")
	enter("fg", `awake\r\n`) // bash names the job before it hands over the terminal
	terminal.Type("\x03")
	terminal.Expect(prompt)
	enter("echo status $?", "status 130")
	enter("exit 5", "host> ")
	enter("echo status $?", "status 5")
	if terminal.Modes() != before {
		t.Error("the terminal's settings changed")
	}

	pid, _ := strconv.Atoi(enter(`sh -c 'echo pid $$; exec jetable run -- sh -c "echo ru\"\"ns; sleep 1000"'`, `pid (\d+)\s+runs`)[1])
	if err := syscall.Kill(pid, syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	terminal.Expect("host> ")
	if terminal.Modes() != before {
		t.Error("the terminal stayed raw")
	}
}
