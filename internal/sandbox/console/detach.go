package console

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"regexp"
	"sync"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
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
func RunDetachable(ctx context.Context, s *sandbox.Sandbox, e wire.Exec) (int, error) {
	return run(ctx, s, e, lending)
}

// RunRemote is RunDetachable for a command on another computer, which also outlives this terminal.
func RunRemote(ctx context.Context, s *sandbox.Sandbox, e wire.Exec) (int, error) {
	return run(ctx, s, e, leaving)
}

// Attach joins a detached sandbox's command, until it ends or the user leaves.
func Attach(ctx context.Context, s *sandbox.Sandbox) (int, error) {
	return run(ctx, s, wire.Exec{ID: supervisor.MainID}, visiting)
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

// Programs may ask a terminal for kitty's or xterm's encoding of keys, and for
// their releases. The groups are Ctrl-], d, and what is no key press.
var keyPattern = sync.OnceValue(func() *regexp.Regexp {
	const press = `(?::[12])?`
	return regexp.MustCompile(`^(?:(\x1d|\x1b\[93(?::\d*)*;(?:5|69|133|197)` + press + `u|\x1b\[27;5;93~)` +
		`|([dD\x04]|\x1b\[100(?::\d*)*(?:;\d+` + press + `(?:;\d+)?)?u)` +
		`|(\x1b\[[\d:]+;\d+:3u|\x1b\[574[45]\d[\d:;]*u))`)
})

// keys passes on what is typed, up to the detach keys. Ctrl-] twice is one Ctrl-].
type keys struct {
	from   io.Reader
	detach func()
	held   []byte // a Ctrl-] that waits for the next key
	ready  bytes.Buffer
	left   bool
}

func (k *keys) Read(p []byte) (int, error) {
	for k.ready.Len() == 0 {
		if k.left {
			k.detach()
			return 0, io.EOF
		}
		n, err := k.from.Read(p)
		if k.scan(p[:n]); err != nil && k.ready.Len() == 0 {
			return 0, err
		}
	}
	return k.ready.Read(p)
}

func (k *keys) scan(typed []byte) {
	for len(typed) > 0 && !k.left {
		key, match := typed[:1], [][]byte(nil)
		if k.held != nil || key[0] == 0x1d || key[0] == 0x1b {
			match = keyPattern().FindSubmatch(typed)
		}
		if match == nil {
			match = [][]byte{key, nil, nil, nil}
		}
		key, typed = match[0], typed[len(match[0]):]
		switch {
		case match[1] != nil && k.held == nil:
			k.held = bytes.Clone(key)
		case match[2] != nil && k.held != nil:
			k.left = true
		case match[3] != nil:
			k.ready.Write(key)
		default:
			if match[1] == nil {
				k.ready.Write(k.held)
			}
			k.ready.Write(key)
			k.held = nil
		}
	}
}
