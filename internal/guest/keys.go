//go:build linux

package guest

import (
	"os"
	"os/signal"
	"slices"

	"golang.org/x/sys/unix"
)

// An older gVisor's terminals raise no signal, for a key or for a resize. Only a
// member of the session can ask which job is in the foreground, so the daemon
// asks the session's leader to signal it, by a real-time signal for each.
var terminalSignals = []unix.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTSTP, unix.SIGWINCH}

const firstRequest = unix.Signal(58)

func requests() (list []os.Signal) {
	for i := range terminalSignals {
		list = append(list, firstRequest+unix.Signal(i))
	}
	return list
}

// raiseForTerminal is the leader's side.
func raiseForTerminal() {
	asked := make(chan os.Signal, 8)
	signal.Notify(asked, requests()...)
	go func() {
		for request := range asked {
			if group, err := unix.IoctlGetUint32(0, unix.TIOCGPGRP); err == nil && group > 1 {
				_ = unix.Kill(-int(group), terminalSignals[request.(unix.Signal)-firstRequest])
			}
		}
	}()
}

func (p *process) raise(s unix.Signal) {
	_ = unix.Kill(p.pid, firstRequest+unix.Signal(slices.Index(terminalSignals, s)))
}

// takeKeys raises the signals of the keys in data, and returns the rest.
func (p *process) takeKeys(data []byte) []byte {
	var modes *unix.Termios
	err := control(p.terminal, func(fd int) (err error) {
		modes, err = unix.IoctlGetTermios(fd, unix.TCGETS)
		return err
	})
	if err != nil || modes.Lflag&unix.ISIG == 0 {
		return data
	}
	keys := []byte{modes.Cc[unix.VINTR], modes.Cc[unix.VQUIT], modes.Cc[unix.VSUSP]}
	return slices.DeleteFunc(data, func(key byte) bool {
		i := slices.Index(keys, key)
		if i < 0 || key == 0 {
			return false
		}
		p.raise(terminalSignals[i])
		return true
	})
}
