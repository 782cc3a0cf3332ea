//go:build linux

package spine

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// hostShell opens the host's dash, which unlike bash never mends a terminal that a program left raw.
func hostShell(t *testing.T) (*box.Box, *box.Terminal) {
	b := box.New(t)
	b.Env = append(b.Env, "TERM=xterm-kitty", "PS1=host> ", "PATH="+filepath.Dir(box.Program())+":"+b.Host("echo $PATH"))
	terminal := b.Terminal(b.HostCommand("dash", "-i"))
	terminal.Expect("host> ")
	return b, terminal
}

func TestShell(t *testing.T) {
	const prompt = `agent@[^$]*\$ `
	_, terminal := hostShell(t)
	before := terminal.Modes()
	enter := func(line, answer string) {
		t.Helper()
		terminal.Type(line + "\r")
		terminal.Expect(answer)
	}
	enter("jetable shell", prompt)
	enter("stty size; echo $TERM; tput colors", `40 120\s+xterm-kitty\s+256`)

	enter(`sh -c 'trap "stty size; exit" WINCH; echo wait""ing; while :; do sleep 0.1; done'`, "waiting")
	terminal.Resize(50, 160)
	terminal.Expect("50 160")

	const sleeper = `sh -c 'trap "echo aw""ake" CONT; echo asl""eep; until read x; do :; done'`
	enter(sleeper, "asleep")
	terminal.Type("\x1a")
	terminal.Expect("Stopped(?s:.*)" + prompt)
	enter("fg", `awake\r\n`) // bash names the job before it hands over the terminal
	terminal.Type("\x03")
	terminal.Expect(prompt)
	enter("echo status $?", "status 130")

	paste := "\x1b[200~" + strings.Repeat("héllo, 世界 \x03\r\n", 6000) + "\x1b[201~\x1b[13;2u\x1b\r"
	enter(fmt.Sprintf(`stty raw -echo; echo pas""te; head -c %d | sha256sum; stty sane`, len(paste)), "paste")
	terminal.Type(paste)
	terminal.Expect(fmt.Sprintf("%x", sha256.Sum256([]byte(paste))))

	enter("exit 5", "host> ")
	enter("echo status $?", "status 5")
	if terminal.Modes() != before {
		t.Error("the terminal's settings changed")
	}
}

func TestSuspendingTheCommandSuspendsJetable(t *testing.T) {
	_, terminal := hostShell(t)
	before := terminal.Modes()
	terminal.Type(`jetable run -- sh -c 'trap "stty size" CONT; echo ask""ing; until read x; do :; done; echo "got $x"'` + "\r")
	terminal.Expect("asking")
	terminal.Type("\x1a")
	terminal.Expect("Stopped(?s:.*)host> ")
	if terminal.Modes() != before {
		t.Error("the terminal stayed raw")
	}
	terminal.Resize(30, 90)
	terminal.Type("fg\r")
	terminal.Expect("30 90")
	terminal.Type("answer\r")
	terminal.Expect("got answer(?s:.*)host> ")
}

func TestTheTerminalIsRestored(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			_, terminal := hostShell(t)
			before := terminal.Modes()
			terminal.Type(`sh -c 'echo pid $$; exec jetable run -- sh -c "trap \"\" TERM; tput civis; echo hid\"\"den; sleep 1000"'` + "\r")
			pid, _ := strconv.Atoi(terminal.Expect(`pid (\d+)\s`)[1])
			terminal.Expect("hidden")
			if terminal.Modes() == before {
				t.Fatal("the terminal was never raw")
			}
			if err := syscall.Kill(pid, signal); err != nil {
				t.Fatal(err)
			}
			terminal.Expect(`\x1b\[\?25h`) // the cursor is back
			box.Await(t, "the terminal's settings", func() bool { return terminal.Modes() == before })
		})
	}
}

func TestRedirectionsOnATerminal(t *testing.T) {
	b, terminal := hostShell(t)
	terminal.Type(`jetable run -- sh -c 'test -t 1 && echo bad >&2; printf "a\nb\n"' >../out; jetable run -- sh -c 'test -t 1 && echo e >&2' 2>../err; echo do""ne` + "\r")
	terminal.Expect("done")
	if out, err := b.Read("../out"), b.Read("../err"); out != "a\nb\n" || err != "e\n" {
		t.Errorf("standard output %q, standard error %q", out, err)
	}
}
