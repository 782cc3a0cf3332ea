package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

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
	sandbox Sandbox
	command Command
	conn    Conn
}

// Exec starts a command. If the guest cannot, the error is a *wire.Refusal.
func Exec(ctx context.Context, s Sandbox, c Command) (*Process, error) {
	c.ID, c.Dir = cmp.Or(c.ID, rand.Text()), cmp.Or(c.Dir, s.Record().Workdir)
	conn, err := s.Guest(ctx, wire.Request{Exec: &c.Exec})
	if err != nil {
		return nil, err
	}
	p := &Process{sandbox: s, command: c, conn: conn}
	go p.feed()
	return p, nil
}

// Run runs a command to its end, and returns its exit status. If ctx ends first, the command is killed.
func Run(ctx context.Context, s Sandbox, c Command) (int, error) {
	p, err := Exec(ctx, s, c)
	if err != nil {
		return 0, err
	}
	status, err := p.Wait(ctx)
	if ctx.Err() != nil {
		killing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = p.Signal(killing, syscall.SIGKILL) // it may have ended
	}
	return status, err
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
	return closed(p.sandbox.Guest(ctx, wire.Request{Signal: &wire.Signal{ID: p.command.ID, Name: unix.SignalName(signal)}}))
}

// Resize changes the size of the command's terminal.
func (p *Process) Resize(ctx context.Context, size wire.Size) error {
	return closed(p.sandbox.Guest(ctx, wire.Request{Resize: &wire.Resize{ID: p.command.ID, Size: size}}))
}

// HasCommand reports whether the sandbox is running its own command, and is not about to stop.
func HasCommand(ctx context.Context, s Sandbox) bool {
	probe := wire.Request{Signal: &wire.Signal{ID: MainID, Name: "SIGWINCH"}} // which asks for no more than a redraw
	return closed(s.Guest(ctx, probe)) == nil
}

// Dial connects to a TCP port on which something in the sandbox listens.
func Dial(ctx context.Context, s Sandbox, port uint16) (Conn, error) {
	return s.Guest(ctx, wire.Request{Dial: &wire.Dial{Port: port}})
}
