package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/wire"
)

// ErrEnded means that the sandbox ended before a command did. Stop says why.
var ErrEnded = errors.New("the machine stopped")

// A Command is something to run in a sandbox.
type Command struct {
	// Exec may leave out the ID, and Dir, which is then the project.
	wire.Exec
	// A nil Stdin is empty, and nil outputs are discarded.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// KeepInput leaves the command's input open when Stdin ends, for the next to attach.
	KeepInput bool
	// Suspended, if set, is called from Wait when the command has been suspended.
	Suspended func()
}

// A Process is a command that has started.
type Process struct {
	sandbox *Sandbox
	command Command
	conn    *net.UnixConn
}

// Exec starts a command. If the guest cannot, the error is a *wire.Refusal.
func (s *Sandbox) Exec(ctx context.Context, c Command) (*Process, error) {
	c.ID, c.Dir = cmp.Or(c.ID, rand.Text()), cmp.Or(c.Dir, s.Workdir)
	conn, err := s.Open(ctx, supervisor.Request{Guest: &wire.Request{Exec: &c.Exec}})
	if err != nil {
		return nil, err
	}
	p := &Process{sandbox: s, command: c, conn: conn}
	go p.feed()
	return p, nil
}

// Run runs a command to its end, and returns its exit status.
func (s *Sandbox) Run(ctx context.Context, c Command) (int, error) {
	p, err := s.Exec(ctx, c)
	if err != nil {
		return 0, err
	}
	return p.Wait(ctx)
}

func (p *Process) feed() {
	if p.command.Stdin != nil {
		buffer := make([]byte, 32<<10)
		for {
			n, err := p.command.Stdin.Read(buffer)
			if n > 0 && wire.WriteFrame(p.conn, wire.Stdin, buffer[:n]) != nil {
				return
			}
			if err != nil {
				break
			}
		}
	}
	if !p.command.KeepInput {
		_ = wire.WriteFrame(p.conn, wire.Stdin, nil)
	}
}

// Wait relays the command's output until it ends, and returns its exit status.
// When ctx ends first, the command is left running.
func (p *Process) Wait(ctx context.Context) (int, error) {
	defer p.conn.Close()
	defer context.AfterFunc(ctx, func() { _ = p.conn.Close() })()
	outputs := map[wire.Kind]io.Writer{wire.Stdout: p.command.Stdout, wire.Stderr: p.command.Stderr}
	for {
		kind, data, err := wire.ReadFrame(p.conn, wire.MaxFrame)
		switch {
		case ctx.Err() != nil:
			return 0, context.Cause(ctx)
		case err != nil:
			return 0, ErrEnded
		case kind == wire.Exit && len(data) == 1:
			return int(data[0]), nil
		case kind == wire.Stopped && p.command.Suspended != nil:
			p.command.Suspended()
		case outputs[kind] != nil:
			if _, err := outputs[kind].Write(data); err != nil { // as in a pipeline whose reader has left
				go func() { _ = p.Signal(ctx, syscall.SIGPIPE) }()
				outputs[kind] = nil
			}
		}
	}
}

// Signal signals the command and its children.
func (p *Process) Signal(ctx context.Context, signal syscall.Signal) error {
	return p.sandbox.Call(ctx, supervisor.Request{Guest: &wire.Request{Signal: &wire.Signal{ID: p.command.ID, Name: unix.SignalName(signal)}}})
}

// Resize changes the size of the command's terminal.
func (p *Process) Resize(ctx context.Context, size wire.Size) error {
	return p.sandbox.Call(ctx, supervisor.Request{Guest: &wire.Request{Resize: &wire.Resize{ID: p.command.ID, Size: size}}})
}
