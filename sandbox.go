package jetable

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/wire"
)

// A Sandbox is a handle on one sandbox. Its methods may be called at once,
// except Resume. Keep it for as long as a sandbox that it started is to run.
type Sandbox struct{ inner *sandbox.Sandbox }

// Name is what Open and the jetable command know it by.
func (s *Sandbox) Name() string { return s.inner.Name }

// Receipt is the ID for `jetable receipt`, `diff` and `undo`. A sandbox with no project has none.
func (s *Sandbox) Receipt() string { return s.inner.Receipt }

// A Command is a program to run in a sandbox.
type Command struct {
	// Args starts with the program, which is looked for in the sandbox's PATH.
	Args []string
	// Env adds VAR=VALUE to the sandbox's variables.
	Env []string
	// Dir is the project if it is empty, or else the home folder.
	Dir  string
	Root bool
	// A nil Stdin is empty, and nil outputs are discarded. Output comes from the sandbox, and may be of any length.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run runs a command to its end, and returns its exit status. The error is nil
// whatever that status is. If ctx ends first, the command is killed.
func (s *Sandbox) Run(ctx context.Context, c Command) (status int, err error) {
	if len(c.Args) == 0 {
		return 0, errors.New("the command has no Args")
	}
	p, err := s.inner.Exec(ctx, sandbox.Command{
		Exec:  wire.Exec{Args: c.Args, Env: c.Env, Dir: c.Dir, Root: c.Root},
		Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr,
	})
	if err != nil {
		return 0, err
	}
	if status, err = p.Wait(ctx); ctx.Err() != nil {
		killing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		_ = p.Signal(killing, syscall.SIGKILL) // it may have ended
	}
	return status, err
}

// Dial connects to a TCP port on which something in the sandbox listens.
func (s *Sandbox) Dial(ctx context.Context, port uint16) (net.Conn, error) {
	conn, err := s.inner.Open(ctx, supervisor.Request{Guest: &wire.Request{Dial: &wire.Dial{Port: port}}})
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// Allow lets the sandbox reach more hosts. The rules are those of --allow.
func (s *Sandbox) Allow(ctx context.Context, rules ...string) error {
	if len(rules) == 0 {
		return nil
	}
	return s.inner.Call(ctx, supervisor.Request{Allow: rules})
}

// Stop ends the sandbox, if it runs. One with --keep shuts down and keeps its disk, and any other is gone.
func (s *Sandbox) Stop() error { return s.halt(supervisor.Stop{}) }

// Kill is Stop with no time to shut down, as in a power cut.
func (s *Sandbox) Kill() error { return s.halt(supervisor.Stop{Kill: true}) }

// Save stops a sandbox with --keep, and keeps its processes too. If that fails, it goes on running.
func (s *Sandbox) Save() error { return s.halt(supervisor.Stop{Save: true}) }

func (s *Sandbox) halt(how supervisor.Stop) error {
	if !s.inner.Running() {
		return nil
	}
	_, err := s.inner.Halt(how)
	return err
}

// Resume starts a sandbox that was stopped or saved. It then outlives this process.
func (s *Sandbox) Resume(ctx context.Context) error { return s.inner.Restart(ctx, os.Getenv) }

// Remove kills the sandbox if it runs, and deletes its disk. Its receipt stays.
func (s *Sandbox) Remove(ctx context.Context) error { return s.inner.Remove(ctx, true) }
