package console

import (
	"context"
	"errors"
	"os"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/wire"
)

// DetachKeys names, for the user, the keys that leave a command running.
const DetachKeys = "Ctrl-] then d"

// ErrDetached means that the user has left the command running.
var ErrDetached = errors.New("detached")

// A manner is how this process stands to a command.
type manner int

const (
	owning   manner = iota
	lending         // as owning, but the detach keys work
	leaving         // and being hung up on detaches
	visiting        // and so does any signal
)

// RunDetachable is Run for a command that the detach keys leave running.
func RunDetachable(ctx context.Context, s sandbox.Sandbox, e wire.Exec) (int, error) {
	return run(ctx, s, e, lending)
}

// RunRemote is RunDetachable for a command on another computer, which also outlives this terminal.
func RunRemote(ctx context.Context, s sandbox.Sandbox, e wire.Exec) (int, error) {
	return run(ctx, s, e, leaving)
}

// Attach joins a detached sandbox's command, until it ends or the user leaves.
func Attach(ctx context.Context, s sandbox.Sandbox) (int, error) {
	return run(ctx, s, wire.Exec{ID: sandbox.MainID}, visiting)
}

// Unattended returns e as it is to run with nobody there. It gets a terminal if
// it needs one, or if it would have had this one.
func Unattended(e wire.Exec, needsTerminal bool) *wire.Exec {
	if needsTerminal || isTerminal(os.Stdin) && isTerminal(os.Stdout) {
		e.Terminal = &wire.Terminal{Size: size(), Stdin: true, Stderr: true}
		e.Env = append(append([]string{"TERM=xterm-256color"}, terminalEnvironment()...), e.Env...)
	}
	return &e
}
