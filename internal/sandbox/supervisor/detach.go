package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/wire"
)

// startCommand starts the sandbox's own command. client is nil if nobody is watching.
func (s *supervisor) startCommand(e wire.Exec, client *net.UnixConn) error {
	e.ID = MainID
	c := &command{Exec: e, Unattended: client == nil || s.spec.Unattended}
	taken := false
	s.mu.Lock()
	wasDetached := s.record.Detached
	if taken = s.state.Command != nil; !taken {
		s.state.Command = c
		s.record.Detached = s.record.Detached || s.spec.Unattended
	}
	s.mu.Unlock()
	if taken {
		return fmt.Errorf("%s is running its command already; `jetable attach %[1]s` shows it", s.spec.Name)
	}
	s.events.Record(event.Event{Command: &event.Command{Args: e.Args}})
	stream, err := s.machine.Guest.Open(s.life, wire.Request{Exec: &e})
	if err == nil && (s.spec.Keep || c.Unattended) {
		err = errors.Join(s.update(func() {}), s.recordOutput(*c))
	}
	if err != nil {
		_ = s.update(func() { s.state.Command, s.record.Detached = nil, wasDetached })
		return err
	}
	if client != nil {
		reply(client, nil)
	}
	s.main.begin(stream, e.Terminal, client)
	return nil
}

func (s *supervisor) recordOutput(c command) error {
	dir := ""
	if s.receipt != nil {
		dir = s.receipt.Dir()
	}
	return s.main.record(dir, c)
}

// serveCommand starts the sandbox's command for a client, or gives it the one that runs.
func (s *supervisor) serveCommand(conn *net.UnixConn, e wire.Exec) {
	var err error
	if len(e.Args) > 0 {
		err = s.startCommand(e, conn)
	} else {
		err = s.attach(conn, e.Terminal)
	}
	if err != nil {
		reply(conn, err)
		return
	}
	s.main.feed(conn)
}

func (s *supervisor) attach(conn *net.UnixConn, terminal *wire.Terminal) error {
	s.mu.Lock()
	running, detached := s.state.Command != nil, s.record.Detached
	s.mu.Unlock()
	switch name := s.spec.Name; {
	case !running:
		return fmt.Errorf("%s has no command running; `jetable exec %[1]s` opens a shell in it", name)
	case !detached:
		return fmt.Errorf("%s is in the foreground of another jetable; `jetable exec %[1]s` opens a shell in it", name)
	}
	if stale := s.main.attach(conn, terminal); terminal != nil {
		go s.resizeCommand(terminal.Size, stale)
	}
	return nil
}

// resizeCommand can make the command draw itself again, by a change of size.
// A client's newer size may overtake this one on the way, and is then sent again.
func (s *supervisor) resizeCommand(size wire.Size, redraw bool) {
	resize := func(size wire.Size) {
		_ = s.machine.Guest.Call(s.life, wire.Request{Resize: &wire.Resize{ID: MainID, Size: size}})
	}
	if redraw && size.Cols > 1 {
		resize(wire.Size{Rows: size.Rows, Cols: size.Cols - 1})
	}
	for sent := (wire.Size{}); size != sent; sent, size = size, s.main.latestSize(size) {
		resize(size)
	}
}

func (s *supervisor) detach(d Detach) error {
	if d.Exec != nil {
		if err := s.startCommand(*d.Exec, nil); err != nil {
			return err
		}
	}
	return s.update(func() {
		s.record.Detached, s.state.Stay = true, d.Stay
		if c := s.state.Command; c != nil {
			s.state.Command = &command{Exec: c.Exec, Unattended: true}
		} else if !d.Stay { // it has ended already
			s.requestStop(Stop{Code: s.record.Status})
		}
	})
}

func (k *keeper) commandEnded(status int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.stopping {
		return
	}
	k.state.Command, k.record.Status = nil, status
	if k.record.Detached && !k.state.Stay {
		k.requestStop(Stop{Code: status})
	} else if k.record.Detached {
		_ = k.store() // and again when it stops
	}
}

// carryOn takes up the command of a sandbox that has started again, detached.
func (s *supervisor) carryOn() {
	s.mu.Lock()
	c := s.state.Command
	if s.spec.imported() && !s.machine.resumed {
		c = consoleCommand()
	}
	s.record.Detached = true
	if !s.machine.resumed || c == nil {
		s.state.Command, s.state.Stay = nil, true
	}
	s.mu.Unlock()
	switch {
	case c != nil && s.machine.resumed:
		s.rejoin(*c)
	case c != nil && c.Unattended:
		if err := s.startCommand(c.Exec, nil); err != nil {
			s.machine.notice = "its command did not start again: " + err.Error()
		}
	}
}

// rejoin takes up a command that was running when the machine was saved.
func (s *supervisor) rejoin(c command) {
	ctx, cancel := context.WithTimeout(s.life, setupPatience)
	defer cancel()
	stream, err := s.machine.Guest.Open(ctx, wire.Request{Exec: &wire.Exec{ID: MainID}})
	if err == nil && (s.spec.Keep || c.Unattended) {
		err = s.recordOutput(c)
	}
	if err != nil {
		s.main.end(StatusFailed)
	} else if size, stale := s.main.resume(stream, c); size != (wire.Size{}) {
		go s.resizeCommand(size, stale)
	}
}

// savedCommand returns the command as it is now, or nil.
func (k *keeper) savedCommand() *command {
	k.mu.Lock()
	c := k.state.Command
	k.mu.Unlock()
	if c == nil {
		return nil
	}
	return k.main.save(*c)
}
