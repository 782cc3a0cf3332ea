// Package console connects this process's standard streams, terminal and
// signals to a command in a sandbox, so that the command feels local.
package console

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/screen"
	"github.com/jetable/jetable/internal/wire"
)

// Signalled is the error when jetable was told to end, and the command did not.
type Signalled struct{ Signal syscall.Signal }

func (s Signalled) Error() string { return "jetable got " + unix.SignalName(s.Signal) }

// Status is the exit status that a shell would report.
func (s Signalled) Status() int { return 128 + int(s.Signal) }

// terminalVariables describe the terminal, and are the only ones that enter a sandbox unasked.
var terminalVariables = []string{"TERM", "COLORTERM", "TERM_PROGRAM", "NO_COLOR"}

// Run runs a command on this process's streams, and returns its exit status.
func Run(ctx context.Context, s sandbox.Sandbox, e wire.Exec) (int, error) {
	return run(ctx, s, e, Owning, nil)
}

func run(ctx context.Context, s sandbox.Sandbox, e wire.Exec, manner Manner, companion Companion) (status int, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGWINCH,
		syscall.SIGPIPE) // so that a closed output is an error, which the command hears of
	defer signal.Stop(signals)

	command := sandbox.Command{Exec: e, Stdin: os.Stdin, Stdout: guarded(os.Stdout), Stderr: guarded(os.Stderr), KeepInput: manner == Visiting}
	if isTerminal(os.Stdin) && !inForeground() {
		command.Stdin = nil // reading would suspend jetable, though the command may want no input
	}
	if isTerminal(os.Stdout) && (manner != Visiting || s.Record().Terminal != nil) {
		command.Terminal = &wire.Terminal{Size: size(), Stdin: command.Stdin != nil && isTerminal(os.Stdin), Stderr: isTerminal(os.Stderr)}
		command.Env = append(terminalEnvironment(), e.Env...)
	}
	relay := newRelay(ctx, cancel, manner)
	relay.ping = func() {
		if conn, err := s.Guest(ctx, wire.Request{Hello: &wire.Hello{Version: wire.Version}}); err == nil {
			_ = conn.Close()
		}
	}
	var process *sandbox.Process
	if command.Terminal != nil && command.Terminal.Stdin {
		raw, rawErr := makeRaw()
		if rawErr != nil {
			return 0, rawErr
		}
		defer func() { raw.release(err != nil || status > 128) }()
		typed := keys{typed: tokens(ctx, os.Stdin), companion: companion, leave: relay.leave, interrupt: relay.typedInterrupt}
		if companion != nil {
			typed.display = newDisplay(os.Stdout, size())
			defer typed.display.close()
			defer cancel(nil)
			guard := screen.NewGuard(typed.display)
			command.Stdout, guard.Project, relay.sized = guard, s.Record().Project, typed.display.resize
			if command.Terminal.Stderr {
				command.Stderr = command.Stdout // an honest guest sends nothing there
			}
			go companion.Watch(ctx, typed.display.notice)
		}
		command.Stdin, command.KeepInput = typed.reader(ctx), companion != nil
		command.Suspended = func() {
			if companion != nil && !typed.display.menu.TryLock() { // the guest may not take the terminal from the menu
				_ = process.Signal(ctx, syscall.SIGCONT)
				return
			} else if companion != nil {
				defer typed.display.menu.Unlock()
			}
			raw.suspend()
			_ = process.Resize(ctx, size())
			_ = process.Signal(ctx, syscall.SIGCONT)
		}
	} else if command.Stdin != nil && isTerminal(os.Stdin) {
		command.Stdin = keys{typed: tokens(ctx, os.Stdin), leave: relay.leave, interrupt: func() {}}.reader(ctx)
	}

	go relay.run(signals)
	if process, err = sandbox.Exec(ctx, s, command); err != nil {
		return 0, err
	}
	relay.start(process)
	return process.Wait(ctx)
}

// Interruptible returns a context that ends, with a Signalled, when jetable is told to end.
func Interruptible(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		select {
		case s := <-signals:
			cancel(Signalled{s.(syscall.Signal)})
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		cancel(errors.New("finished"))
	}
}

// guarded keeps a guest's output from doing more to a terminal than to draw on it.
func guarded(f *os.File) io.Writer {
	if isTerminal(f) {
		return screen.NewGuard(f)
	}
	return f
}

func terminalEnvironment() []string {
	var env []string
	for _, name := range terminalVariables {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func inForeground() bool {
	group, err := unix.IoctlGetInt(0, unix.TIOCGPGRP)
	return err != nil || int32(group) == int32(unix.Getpgrp())
}

func size() wire.Size {
	cols, rows, err := term.GetSize(1)
	if err != nil || rows == 0 || cols == 0 {
		return wire.Size{Rows: 24, Cols: 80}
	}
	return wire.Size{Rows: uint16(rows), Cols: uint16(cols)}
}
