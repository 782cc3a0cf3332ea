//go:build !linux

package child

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/host/confine"
)

// StartConfined is Start under a Seatbelt profile. The program must know --version, with which the profile is tried first.
func StartConfined(command *exec.Cmd, signal os.Signal, rules confine.Rules, _ func() error) error {
	const seatbelt = "/usr/bin/sandbox-exec"
	confined := slices.Concat([]string{seatbelt}, rules.Seatbelt(command.Path, os.Getenv("HOME")), []string{"--", command.Path})
	trial := exec.Cmd{Path: seatbelt, Args: slices.Concat(confined, []string{"--version"}), Env: command.Env, Dir: command.Dir}
	if output, err := trial.CombinedOutput(); err != nil {
		return fmt.Errorf("it does not run under its Seatbelt profile (%w): %s; install it with Homebrew, and report this if you have", err, bytes.TrimSpace(output))
	}
	command.Path, command.Args = seatbelt, slices.Concat(confined, command.Args[1:])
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
