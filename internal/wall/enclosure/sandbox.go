package enclosure

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/host/child"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wire"
)

// A Sandbox is a wall's program, and the guest's streams.
type Sandbox struct {
	// Remedy says what most often keeps this wall from starting.
	Remedy string
	// Force ends a wall that did not end with its streams.
	Force func()
	// Fileless says that the wall writes nothing in the sandbox's folder.
	Fileless bool

	control, network, share *net.UnixConn
	connected               bool
	command                 *exec.Cmd
	output                  child.Tail
	done                    chan struct{}
	held                    []io.Closer
	kill                    sync.Once
}

// Start is a driver's. launch must run the wall's program, and leave the sandbox with its streams.
func Start(common driver.Plan, launch func(*Sandbox, Plan) error) (*driver.Running, error) {
	plan, err := driver.Read[Plan](common)
	if err != nil {
		return nil, err
	}
	plan.Common = common
	s := &Sandbox{done: make(chan struct{})}
	s.Force = func() { _ = syscall.Kill(-s.Pid(), syscall.SIGKILL) }
	if err = s.hold(plan.Tree); err == nil {
		err = launch(s, plan)
	}
	var guest *wire.Client
	if err == nil {
		guest, err = wire.Connect(s.control)
	}
	if err != nil {
		return nil, s.Fail(fmt.Errorf("cannot start the %s wall: %w", common.Wall(), err))
	}
	s.connected = true
	// A wall that dies with the supervisor may leave a thread stuck in its share.
	return &driver.Running{Process: s, Guest: guest, Share: s.share, Network: s.network, Outlive: true}, nil
}

// Run starts the wall's program, which gets the signal if the supervisor dies.
func (s *Sandbox) Run(command *exec.Cmd, signal syscall.Signal) error {
	command.Dir, command.Stderr, command.WaitDelay = "/", &s.output, time.Second
	if err := child.Start(command, signal); err != nil {
		return err
	}
	s.command = command
	go func() {
		_ = command.Wait()
		close(s.done)
	}()
	return nil
}

// RunWithStreams is Run for a program that passes descriptors on to the guest.
func (s *Sandbox) RunWithStreams(command *exec.Cmd) (err error) {
	var theirs [3]*os.File
	for i, ours := range s.streams() {
		if *ours, theirs[i], err = child.SocketPair(); err != nil {
			return err
		}
		defer theirs[i].Close()
	}
	command.Stdin, command.Stdout, command.ExtraFiles = theirs[0], theirs[1], theirs[2:]
	command.Env = []string{} // the guest could read it
	return s.Run(command, syscall.SIGKILL)
}

// Accept takes the streams from a guest that dials them. It gives up if the wall's program ends.
func (s *Sandbox) Accept(listener *net.UnixListener) (err error) {
	go func() {
		<-s.done
		_ = listener.Close()
	}()
	for _, stream := range s.streams() {
		if *stream, err = listener.AcceptUnix(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) streams() [3]**net.UnixConn {
	return [3]**net.UnixConn{&s.control, &s.network, &s.share}
}

// Pid is that of the wall's program.
func (s *Sandbox) Pid() int { return s.command.Process.Pid }

// Done is closed when the guest has ended.
func (s *Sandbox) Done() <-chan struct{} { return s.done }

// Kill ends the guest, and returns when it can do nothing more and has let go of its files.
func (s *Sandbox) Kill() {
	if s.Fileless { // the kernel takes a while to dismantle namespaces, and nobody need wait for that
		s.closeStreams()
		go s.end()
		return
	}
	s.end()
}

func (s *Sandbox) closeStreams() {
	for _, stream := range s.streams() {
		if *stream != nil {
			_ = (*stream).Close()
		}
	}
}

// end returns when nothing is left of the guest.
func (s *Sandbox) end() {
	s.kill.Do(func() {
		s.closeStreams()
		if s.command != nil && !s.endsWithin(10*time.Second) {
			s.Force()
			s.endsWithin(10 * time.Second)
		}
		for _, held := range s.held {
			_ = held.Close()
		}
	})
}

func (s *Sandbox) endsWithin(limit time.Duration) bool {
	select {
	case <-s.done:
		return true
	case <-time.After(limit):
		return false
	}
}

// Fail ends the guest, and returns err with what the wall printed and the likely remedy.
func (s *Sandbox) Fail(err error) error {
	s.end()
	if _, answered := errors.AsType[*wire.Refusal](err); answered {
		return err
	}
	if s.connected { // how the stream broke tells the user nothing
		err = errors.New("the wall did not start, and nothing was run")
	}
	for _, text := range []string{s.output.String(), s.Remedy} {
		if text != "" {
			err = fmt.Errorf("%w\n%s", err, text)
		}
	}
	return err
}
