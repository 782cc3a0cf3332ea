package jetable

import (
	"context"
	"errors"
	"io"
	"syscall"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/wire"
)

// A Command is a program to run in a sandbox.
type Command struct {
	// Args starts with the program, which is looked for in the sandbox's PATH.
	Args []string
	// Env adds VAR=VALUE to the sandbox's variables.
	Env []string
	// Dir is the project if it is empty, or else the home folder.
	Dir  string
	Root bool
	// Terminal, unless nil, gives the command one of this size. All its output then goes to Stdout.
	Terminal *Size
	// A nil Stdin is empty, and nil outputs are discarded. Output comes from the sandbox, and may be of any length.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// A Size is that of a terminal.
type Size struct{ Rows, Cols uint16 }

func (c Command) inner() (sandbox.Command, error) {
	inner := sandbox.Command{Exec: wire.Exec{Args: c.Args, Env: c.Env, Dir: c.Dir, Root: c.Root}, Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr}
	if len(c.Args) == 0 {
		return inner, errors.New("the command has no Args")
	}
	if c.Terminal != nil {
		inner.Terminal = &wire.Terminal{Size: wire.Size(*c.Terminal), Stdin: true, Stderr: true}
		inner.Env = append([]string{"TERM=xterm-256color"}, c.Env...)
	}
	return inner, nil
}

// Run runs a command to its end, and returns its exit status. The error is nil
// whatever that status is. If ctx ends first, the command is killed.
func (s *Sandbox) Run(ctx context.Context, c Command) (status int, err error) {
	inner, err := c.inner()
	if err != nil {
		return 0, err
	}
	return sandbox.Run(ctx, s.inner, inner)
}

// A Process is a command that has started.
type Process struct{ inner *sandbox.Process }

// Exec starts a command. The caller must Wait for it, which is when its output is written.
func (s *Sandbox) Exec(ctx context.Context, c Command) (*Process, error) {
	inner, err := c.inner()
	if err != nil {
		return nil, err
	}
	p, err := sandbox.Exec(ctx, s.inner, inner)
	if err != nil {
		return nil, err
	}
	return &Process{p}, nil
}

// Wait returns the command's exit status. If ctx ends first, the command is left running.
func (p *Process) Wait(ctx context.Context) (status int, err error) { return p.inner.Wait(ctx) }

// Signal signals the command and its children.
func (p *Process) Signal(ctx context.Context, signal syscall.Signal) error {
	return p.inner.Signal(ctx, signal)
}

// Resize changes the size of the command's terminal.
func (p *Process) Resize(ctx context.Context, size Size) error {
	return p.inner.Resize(ctx, wire.Size(size))
}
