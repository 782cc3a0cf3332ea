//go:build !linux

package child

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/host/confine"
)

// StartConfined is Start, since only Linux has Landlock.
func StartConfined(command *exec.Cmd, signal os.Signal, _ confine.Rules, _ func() error) error {
	return Start(command, signal)
}

// Start starts command in its own process group. It gets the signal when this
// process ends, however that happens: a shell sends it when our pipe closes.
func Start(command *exec.Cmd, signal os.Signal) error {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		return err
	}
	watcher := exec.Command("/bin/sh", "-c", `read -r _ || kill -"$0" "$1"`,
		strconv.Itoa(int(signal.(syscall.Signal))), strconv.Itoa(command.Process.Pid))
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := watcher.StdinPipe()
	if err == nil {
		err = watcher.Start()
	}
	if err != nil {
		_ = command.Process.Kill()
		_ = command.Wait()
		return err
	}
	go func() { // release the watcher before the process id can name another process
		for command.Process.Signal(syscall.Signal(0)) == nil {
			time.Sleep(time.Second)
		}
		fmt.Fprintln(lifeline)
		_ = watcher.Wait()
	}()
	return nil
}
