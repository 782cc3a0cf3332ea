//go:build linux

package guest

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// leadSession stands where a shell would, between a terminal and its command.
// The kernel ignores Ctrl-Z for a command that leads its own session. When the
// command is suspended the leader suspends itself, which the daemon sees.
func leadSession(path string, args []string) int {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM,
		syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGPIPE, syscall.SIGCONT)
	raiseForTerminal()
	pid, err := forkExec(path, args, &syscall.ProcAttr{
		Env:   os.Environ(),
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Foreground: true, Ctty: 1, Pdeathsig: syscall.SIGKILL},
	})
	if err != nil {
		refusal := cannotRun(args[0], err)
		fmt.Fprintln(os.Stderr, "jetable:", refusal)
		return refusal.Status
	}
	go func() {
		for s := range signals {
			_ = syscall.Kill(-pid, s.(syscall.Signal))
		}
	}()
	return awaitChild(pid, func() { _ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) })
}
