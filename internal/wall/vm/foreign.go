package vm

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/host/child"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wall/qemu"
	"github.com/jetable/jetable/internal/wire"
)

// An imported disk has no guest program, so a stand-in on the host answers in
// its place. To the rest of jetable the machine is then like any other, with one
// command: its serial console, driver.Console.

const (
	// consoleBacklog is how much unread output is kept. More is lost, as on a real line.
	consoleBacklog = 1 << 20
	// pressEvery repeats the power button, which a system that is still booting does not notice.
	pressEvery = 5 * time.Second
)

var errNoGuestProgram = errors.New("this machine runs an imported disk, in which jetable can run nothing; " +
	"use `jetable attach` for its console, or reach it by its network")

// planForeign completes the plan of an imported disk.
func planForeign(plan Plan) (_ Plan, err error) {
	plan.PC = &qemu.PC{NoVirtio: plan.Image.Foreign.NoVirtio}
	if plan.Image.Foreign.UEFI {
		plan.PC.UEFI, err = qemu.FindUEFI(plan.Image.Arch)
	}
	return plan, err
}

type standIn struct {
	machine *qemu.Machine
	printed chan struct{} // has a value when unread may have grown

	mu     sync.Mutex
	unread []byte
	taken  bool // the console has its one reader
}

// startQEMU starts a machine, and gives a PC a stand-in at the end of its control link.
func startQEMU(config qemu.Config) (*qemu.Machine, error) {
	if config.PC == nil {
		return qemu.Start(config)
	}
	ours, theirs, err := child.SocketPair()
	if err != nil {
		return nil, err
	}
	s := &standIn{printed: make(chan struct{}, 1)}
	config.Console = s
	if s.machine, err = qemu.Start(config); err != nil {
		return nil, errors.Join(err, ours.Close(), theirs.Close())
	}
	s.machine.Control = ours
	go func() {
		defer theirs.Close()
		_ = wire.Serve(theirs, func() {}, s.handle)
	}()
	go func() {
		<-s.machine.Done()
		_ = ours.Close()
	}()
	return s.machine, nil
}

// Write takes the console's output.
func (s *standIn) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.unread) < consoleBacklog {
		s.unread = append(s.unread, p...)
	}
	select {
	case s.printed <- struct{}{}:
	default:
	}
	return len(p), nil
}

func (s *standIn) handle(stream wire.Stream) {
	defer stream.Close()
	r, err := wire.Receive[wire.Request](stream, wire.MaxRequest)
	switch {
	case err != nil:
		return
	case r.Hello != nil:
		err = s.machine.Resume() // it runs already, unless QEMU has failed
	case r.Exec != nil:
		err = s.claimConsole(*r.Exec)
	case r.PowerOff != nil, r.Signal != nil:
		go s.powerOff()
	case r.Dial != nil, r.Accept != nil, r.Sync != nil && r.Sync.Disk:
		err = errNoGuestProgram
	}
	// The other requests keep the guest program in step with the host, and there is none.
	if wire.Send(stream, wire.ReplyTo(err)) == nil && err == nil && r.Exec != nil {
		s.serveConsole(stream)
	}
}

// claimConsole accepts the console's start, or a return to it after the machine was saved.
func (s *standIn) claimConsole(e wire.Exec) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case len(e.Args) > 0 && !slices.Equal(e.Args, []string{driver.Console}):
		return errNoGuestProgram
	case s.taken:
		return errors.New("the console is in use; `jetable attach` shows it")
	}
	s.taken = true
	return nil
}

func (s *standIn) serveConsole(stream wire.Stream) {
	left := make(chan struct{})
	go func() {
		defer close(left)
		for {
			_, typed, err := wire.ReadFrame(stream, wire.MaxFrame)
			if err != nil {
				return
			}
			_, _ = s.machine.Keyboard.Write(typed) // it fails only when the machine has ended
		}
	}()
	for {
		select {
		case <-left:
			return
		case <-s.printed:
		}
		s.mu.Lock()
		output := s.unread
		s.unread = nil
		s.mu.Unlock()
		_, _ = wire.Output{Stream: stream}.Write(output) // the reader above sees a broken stream too
	}
}

func (s *standIn) powerOff() {
	for s.machine.PowerButton() == nil {
		time.Sleep(pressEvery)
	}
}
