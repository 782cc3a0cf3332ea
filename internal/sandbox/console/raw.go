package console

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// resetModes undoes what a full-screen program turns on: the other screen, a
// hidden cursor, mouse and focus reports, bracketed paste, key encodings and colours.
const resetModes = "\x1b[?1047l\x1b[?25h\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[?2004l\x1b[<99u\x1b[>4m\x1b[?1l\x1b[0m"

// guardName tells the program that it was started as a guard: a process that
// puts the terminal back if jetable is killed, and so cannot.
const guardName = "jetable-terminal-guard"

// modes are the terminal's settings before and during a command.
type modes struct{ Cooked, Raw unix.Termios }

type rawTerminal struct {
	modes
	guard *exec.Cmd
	// lifeline is the guard's input, which ends when this process does.
	lifeline *os.File
}

func makeRaw() (*rawTerminal, error) {
	cooked, err := unix.IoctlGetTermios(0, getTermios)
	if err != nil {
		return nil, fmt.Errorf("cannot read the terminal's settings: %w", err)
	}
	t := &rawTerminal{modes: modes{Cooked: *cooked}}
	if err := t.startGuard(); err != nil {
		return nil, fmt.Errorf("cannot guard the terminal: %w", err)
	}
	if _, err = term.MakeRaw(0); err == nil {
		var raw *unix.Termios
		if raw, err = unix.IoctlGetTermios(0, getTermios); err == nil {
			t.Raw = *raw
			err = json.NewEncoder(t.lifeline).Encode(t.modes)
		}
	}
	if err != nil {
		t.release(false)
		return nil, fmt.Errorf("cannot take over the terminal: %w", err)
	}
	return t, nil
}

func (t *rawTerminal) startGuard() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	defer r.Close()
	t.lifeline = w
	t.guard = &exec.Cmd{
		Path: self, Args: []string{guardName}, Env: []string{}, Dir: "/", Stdin: r, Stdout: os.Stdout,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	return t.guard.Start()
}

// release gives the terminal back. A command that was cut short has left its modes on.
func (t *rawTerminal) release(cutShort bool) {
	if cutShort {
		_, _ = io.WriteString(os.Stdout, resetModes+"\r\n")
	}
	_ = unix.IoctlSetTermios(0, setTermios, &t.Cooked)
	_ = t.guard.Process.Kill()
	_ = t.guard.Wait()
	_ = t.lifeline.Close()
}

// suspend stops jetable as Ctrl-Z would, and returns when it is continued.
func (t *rawTerminal) suspend() {
	_ = unix.IoctlSetTermios(0, setTermios, &t.Cooked)
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	// With no shell above to continue it, the kernel ignores the signal.
	_ = syscall.Kill(0, syscall.SIGTSTP)
	select {
	case <-continued:
	case <-time.After(500 * time.Millisecond):
	}
	_ = unix.IoctlSetTermios(0, setTermios, &t.Raw)
}

// GuardIfAsked guards a terminal and exits, if that is what this process was started for.
func GuardIfAsked() {
	if os.Args[0] != guardName {
		return
	}
	var m modes
	if json.NewDecoder(os.Stdin).Decode(&m) == nil {
		_, _ = io.Copy(io.Discard, os.Stdin)
		_, _ = io.WriteString(os.Stdout, resetModes)
		// A shell may have taken the terminal back already, and set it as it wants.
		if now, err := unix.IoctlGetTermios(1, getTermios); err == nil && *now == m.Raw {
			_ = unix.IoctlSetTermios(1, setTermios, &m.Cooked)
		}
	}
	os.Exit(0)
}
