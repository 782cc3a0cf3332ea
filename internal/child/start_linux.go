package child

import (
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
)

// The kernel signals a child when the thread that started it ends, so every
// child is started from one thread that never does.
var starter = sync.OnceValue(func() chan<- func() {
	work := make(chan func())
	go func() {
		runtime.LockOSThread()
		for start := range work {
			start()
		}
	}()
	return work
})

// Start starts command in its own process group. It gets the signal when this
// process ends, however that happens.
func Start(command *exec.Cmd, signal os.Signal) error {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: signal.(syscall.Signal)}
	started := make(chan error)
	starter() <- func() { started <- command.Start() }
	return <-started
}
