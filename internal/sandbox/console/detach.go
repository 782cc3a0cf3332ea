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

// A Manner is how this process stands to a command.
type Manner int

// The manners.
const (
	// Owning ends the command with this process.
	Owning Manner = iota
	// Leaving is for a command on another computer: being hung up on detaches.
	Leaving
	// Visiting is for one that was running already: any signal detaches.
	Visiting
)

// Attend is Run for a sandbox's own command, or with no Args joins it. The companion may leave it running.
func Attend(ctx context.Context, s sandbox.Sandbox, e wire.Exec, manner Manner, companion Companion) (int, error) {
	e.ID = sandbox.MainID
	return run(ctx, s, e, manner, companion)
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
