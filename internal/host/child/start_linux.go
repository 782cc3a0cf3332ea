package child

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/host/confine"
)

// Start starts command in its own process group. It gets the signal when this
// process ends, however that happens.
func Start(command *exec.Cmd, signal os.Signal) error {
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		parent(command, signal, started)
	}()
	return <-started
}

// StartConfined is Start for a command that is to reach only what rules list.
// It also inherits what restrict does to the thread that calls it.
func StartConfined(command *exec.Cmd, signal os.Signal, rules confine.Rules, restrict func() error) error {
	started := make(chan error, 2)
	go func() {
		started <- confine.Call(rules, func() error {
			if err := restrict(); err != nil {
				return err
			}
			parent(command, signal, started)
			return nil
		})
	}()
	return <-started
}

// parent starts command and returns when it has ended, since the kernel sends
// the signal when the thread that started a child ends.
func parent(command *exec.Cmd, signal os.Signal, started chan<- error) {
	keepInherited()
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Setpgid, command.SysProcAttr.Pdeathsig = true, signal.(syscall.Signal)
	if err := command.Start(); err != nil {
		started <- err
		return
	}
	pid := command.Process.Pid
	started <- nil
	for errors.Is(unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
}

// keepInherited keeps from children whatever the user's shell left open, such as a folder or a socket.
var keepInherited = sync.OnceFunc(func() {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
})
