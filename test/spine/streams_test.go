//go:build linux

package spine

import (
	"bufio"
	"bytes"
	"math/rand/v2"
	"syscall"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

func TestStreams(t *testing.T) {
	b := box.New(t)
	s := b.Start()

	t.Run("pipes are binary-clean and input ends", func(t *testing.T) {
		data := make([]byte, 5<<20)
		_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
		command := s.Command("tee /dev/stderr")
		command.Stdin = bytes.NewReader(data)
		if r := b.For(t).Finish(command); r.Status != 0 || r.Stdout != string(data) || r.Stderr != string(data) {
			t.Errorf("status %d, and %d and %d bytes of %d", r.Status, len(r.Stdout), len(r.Stderr), len(data))
		}
	})
	t.Run("outputs are separate", func(t *testing.T) {
		if r := s.For(t).Sh("echo out; echo err >&2; exit 7"); r != (box.Result{Stdout: "out\n", Stderr: "err\n", Status: 7}) {
			t.Error(r)
		}
	})
	t.Run("arguments stay as they are", func(t *testing.T) {
		if got := b.For(t).Must("exec", s.Name, "--", "printf", "[%s]", "a b", "$HOME", "", "--yes", "é\n"); got != "[a b][$HOME][][--yes][é\n]" {
			t.Error(got)
		}
	})
	t.Run("statuses", func(t *testing.T) {
		b := b.For(t)
		expect(t, b.Run("exec", s.Name, "--", "no-such-program"), 127, "not found")
		expect(t, b.Run("exec", s.Name, "--", "/etc/passwd"), 126, "permission denied")
		expect(t, b.Run("exec", s.Name, "--", "sh", "-c", "kill -9 $$"), 137, "")
		expect(t, b.Run("exec", "no-such-sandbox", "--", "true"), 125, "no sandbox is named")
	})
	t.Run("a program left in the background holds nothing up", func(t *testing.T) {
		s := s.For(t)
		if got := s.Must("(until test -e /tmp/go; do sleep 0.1; done; echo late; touch /tmp/alive; sleep 1000) & echo early"); got != "early" {
			t.Error(got)
		}
		s.Must("touch /tmp/go; until test -e /tmp/alive; do sleep 0.1; done")
	})
	t.Run("a reader that leaves ends the writer", func(t *testing.T) {
		if got := b.For(t).Host(box.Program() + " exec " + s.Name + " -- yes | head -1; echo ${PIPESTATUS[0]}"); got != "y\n141" {
			t.Error(got)
		}
	})
	t.Run("signals reach the command", func(t *testing.T) {
		command := s.Command("trap 'exit 42' INT; echo; while :; do sleep 0.1 || :; done")
		output, err := command.StdoutPipe()
		if err != nil || command.Start() != nil {
			t.Fatal("cannot start", err)
		}
		_, _ = bufio.NewReader(output).ReadByte()
		_ = command.Process.Signal(syscall.SIGINT)
		if _ = command.Wait(); command.ProcessState.ExitCode() != 42 {
			t.Error(command.ProcessState)
		}
	})
}

func TestRunStatuses(t *testing.T) {
	b := box.New(t)
	if r := b.Run("run", "--", "sh", "-c", "echo hello; exit 3"); r != (box.Result{Stdout: "hello\n", Status: 3}) {
		t.Error(r)
	}
	expect(t, b.Run("run", "--", "no-such-program"), 127, "no-such-program: command not found")
	expect(t, b.Run("run", "--timeout", "1s", "--", "sh", "-c", "trap '' TERM; sleep 1000"), 124, "time limit")
	expect(t, b.Run("run"), 125, "no command")
	expect(t, b.Run("run", "--image", "absent", "--", "true"), 125, "jetable image build absent")
	expect(t, b.Run("run", "--disk", "1G", "--", "true"), 125, "give --disk")
}
