package load

import (
	"os/exec"
	"syscall"
	"testing"
	"time"
)

func TestWatchTellsStatesApart(t *testing.T) {
	start := func(args ...string) (*exec.Cmd, func() State) {
		command := exec.Command(args[0], args[1:]...)
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })
		return command, Watch(command.Process.Pid)
	}
	await := func(state func() State, want State) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); state() != want; time.Sleep(100 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the state never became %d", want)
			}
		}
	}
	_, sleeper := start("sleep", "600")
	await(sleeper, Idle)

	command, spinner := start("sh", "-c", "while :; do :; done")
	for range 5 {
		if time.Sleep(20 * time.Millisecond); spinner() != Busy {
			t.Fatal("a process that spins is not busy")
		}
	}
	if err := command.Process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	await(spinner, Stopped)
}
