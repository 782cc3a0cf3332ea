//go:build linux

package lifecycle

import (
	"bufio"
	"strings"
	"syscall"
	"testing"
)

const detachKeys = "\x1dd"

func TestDetachedCommandOutlivesItsTerminal(t *testing.T) {
	u := newUser(t)
	const job = "echo begun; until [ -e go ]; do sleep .2; done; echo result >out; echo complaint >&2; echo done; exit 3"
	shell := u.HostCommand("bash", "-c", `echo "name=$("$0" run -d -- sh -c "$1")."; sleep 600`, u.Command().Path, job)
	name := u.Terminal(shell).Expect(`name=(\S+)\.`)[1]
	_ = syscall.Kill(-shell.Process.Pid, syscall.SIGHUP)
	u.want("state", u.listed(name).State, "running")

	follow := u.Command("logs", "-f", name)
	pipe, err := follow.StdoutPipe()
	if err != nil || follow.Start() != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(pipe)
	lines.Scan()
	u.want("while it runs", lines.Text(), "begun")
	u.Write("go", "")
	u.expect(3, "changed 1 file", "wait", name)
	lines.Scan()
	u.want("at its end", lines.Text(), "done")
	if lines.Scan() || follow.Wait() != nil {
		t.Errorf("logs -f did not end well: %q", lines.Text())
	}

	u.awaitNothingLeft()
	log := u.Run("logs", name)
	u.want("its log", log.Stdout+"|"+log.Stderr, "begun\ndone\n|complaint\n")
	u.want("its file", u.Read("out"), "result\n")
	u.expect(3, "", "wait", name)
	u.expect(127, "not found", "run", "-d", "--", "no-such-program")
}

func TestAttach(t *testing.T) {
	u := newUser(t)
	first := u.Terminal(u.Command("shell", "--keep", "--name", "desk"))
	first.Type("n=41; printf '\\033[?1049h\\033[5;9H\\033[31m%s\\033[m\\n' picture-$((n+1))\n")
	first.Expect("picture-42")
	first.Type(detachKeys)
	first.Expect("desk goes on")

	const redrawn = `(?s)\x1b\[\?1049h.*        \x1b\[31mpicture-42`
	hungUp := u.Command("attach", "desk")
	u.Terminal(hungUp).Expect(redrawn)
	_ = hungUp.Process.Signal(syscall.SIGHUP)

	u.Must("stop", "--save", "desk")
	second := u.Terminal(u.Command("attach", "desk"))
	second.Expect(redrawn)
	third := u.Terminal(u.Command("attach", "desk"))
	second.Expect("attached from another terminal")
	third.Expect(redrawn)
	third.Resize(30, 100)
	third.Type("until [ \"$(stty size)\" = '30 100' ]; do sleep .1; done; echo still-$((n+2))\n")
	third.Expect("still-43")
	if log := u.Must("logs", "desk"); !strings.Contains(log, "picture-42") {
		t.Errorf("the log is %q", log)
	}
}

func TestDetachedProgramGetsAnswersFromItsTerminal(t *testing.T) {
	u := newUser(t)
	u.Must("shell", "-d", "--name", "asks")
	terminal := u.Terminal(u.Command("attach", "asks"))
	terminal.Type(`echo wai''ting; until [ -e go ]; do sleep .1; done; printf '\033[3;7H\033[6n'; IFS=[ read -sdR _ at; echo $at >answer; exit 4` + "\n")
	terminal.Expect("waiting")
	terminal.Type(detachKeys)
	terminal.Expect("goes on")
	u.Write("go", "")
	u.expect(4, "", "wait", "asks")
	u.want("the cursor's place", u.Read("answer"), "3;7\n")
}
