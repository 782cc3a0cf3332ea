//go:build linux && slow

package hangs

import (
	"syscall"
	"testing"
	"time"

	"github.com/jetable/jetable/test/fixture/box"
)

func TestAPausedMachineIsNotTakenForDead(t *testing.T) {
	t.Parallel()
	s := box.New(t).Start("--offline")
	s.Must("echo mine >/dev/shm/work")
	if err := syscall.Kill(s.Machine, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	time.Sleep(45 * time.Second)
	_ = syscall.Kill(s.Machine, syscall.SIGCONT)
	box.Equal(t, s.Must("cat /dev/shm/work"), "mine")
}

// The kernel spins, so it has the five minutes of a guest that is only overloaded.
func TestAKernelThatHangsEndsItsSandbox(t *testing.T) {
	t.Parallel()
	const hang = "echo 0 | sudo tee /proc/sys/kernel/panic; echo c | sudo tee /proc/sysrq-trigger"
	ends(t, box.New(t).Run("run", "--offline", "--", "sh", "-c", hang), 125, silent)
}
