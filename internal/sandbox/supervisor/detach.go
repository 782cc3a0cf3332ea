package supervisor

import (
	"fmt"
	"net"

	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wire"
)

// startCommand starts the sandbox's own command. client is nil if nobody is watching.
func (in *instance) startCommand(e wire.Exec, client *net.UnixConn) error {
	e.ID = MainID
	c := &command{Exec: e, Unattended: client == nil || in.spec.Unattended}
	taken := false
	in.mu.Lock()
	wasDetached := in.record.Detached
	if taken = in.state.Command != nil; !taken {
		in.state.Command = c
		in.record.Detached = in.record.Detached || in.spec.Unattended
	}
	in.mu.Unlock()
	if taken {
		return fmt.Errorf("%s is running its command already; `jetable attach %[1]s` shows it", in.spec.Name)
	}
	in.events.Record(event.Event{Command: &event.Command{Args: e.Args}})
	e.Chore = client == nil && !in.spec.isAgent(e.Args) // what is started in the background comes before the first turn
	in.setCommandsTurn(in.beginExec(e))
	in.used.Store(true)
	stream, err := in.ask(in.interrupted, wire.Request{Exec: &e})
	if err == nil && (in.spec.Keep || c.Unattended) {
		err = in.update(func() {})
	}
	if err == nil {
		err = in.recordOutput(*c)
	}
	if err != nil {
		in.endCommandsTurn()
		_ = in.update(func() { in.state.Command, in.record.Detached = nil, wasDetached })
		return err
	}
	if client != nil {
		reply(client, nil)
	}
	in.main.begin(stream, e.Terminal, client)
	return nil
}

func (s *supervisor) setCommandsTurn(number int, end func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.endTurn = end; s.state.Command != nil {
		c := *s.state.Command
		c.Turn, s.state.Command = number, &c
	}
}

func (s *supervisor) endCommandsTurn() {
	s.mu.Lock()
	end := s.endTurn
	s.endTurn = nil
	s.mu.Unlock()
	if end != nil {
		end()
	}
}

// recordOutput keeps the screen and the log of a command that can be attached to,
// and the screen of an agent that can be rewound, which would not draw itself again.
func (in *instance) recordOutput(c command) error {
	_, saves := in.machine.Process.(driver.Saver)
	switch attachable := in.spec.Keep || c.Unattended; {
	case attachable && in.receipt != nil:
		return in.main.record(in.receipt.Dir(), c)
	case attachable, saves && in.takesHints():
		return in.main.record("", c)
	}
	return nil
}

// serveCommand starts the sandbox's command for a client, or gives it the one that runs.
func (in *instance) serveCommand(conn *net.UnixConn, e wire.Exec) {
	var err error
	if len(e.Args) > 0 {
		err = in.startCommand(e, conn)
	} else {
		err = in.attach(conn, e.Terminal)
	}
	if err != nil {
		reply(conn, err)
		return
	}
	in.main.feed(conn)
}

func (in *instance) attach(conn *net.UnixConn, terminal *wire.Terminal) error {
	in.mu.Lock()
	running, detached := in.state.Command != nil, in.record.Detached
	in.mu.Unlock()
	switch name := in.spec.Name; {
	case !running:
		return fmt.Errorf("%s has no command running; `jetable exec %[1]s` opens a shell in it", name)
	case !detached && in.main.watched():
		return fmt.Errorf("%s is in the foreground of another jetable; `jetable exec %[1]s` opens a shell in it", name)
	}
	if stale := in.main.attach(conn, terminal); terminal != nil {
		go in.resizeCommand(terminal.Size, stale)
	}
	return nil
}

// resizeCommand can make the command draw itself again, by a change of size.
// A client's newer size may overtake this one on the way, and is then sent again.
func (in *instance) resizeCommand(size wire.Size, redraw bool) {
	resize := func(size wire.Size) {
		_ = in.call(in.life, wire.Request{Resize: &wire.Resize{ID: MainID, Size: size}})
	}
	if redraw && size.Cols > 1 {
		resize(wire.Size{Rows: size.Rows, Cols: size.Cols - 1})
	}
	for sent := (wire.Size{}); size != sent; sent, size = size, in.main.latestSize(size) {
		resize(size)
	}
}

func (in *instance) detach(d Detach) error {
	if d.Exec != nil {
		if err := in.startCommand(*d.Exec, nil); err != nil {
			return err
		}
	} else if in.receipt != nil {
		if err := in.main.recordFromNow(in.receipt.Dir()); err != nil {
			return err
		}
	}
	return in.update(func() {
		in.record.Detached, in.state.Stay = true, d.Stay
		if c := in.state.Command; c != nil {
			in.state.Command = &command{Exec: c.Exec, Unattended: true, Turn: c.Turn}
		} else if !d.Stay { // it has ended already
			in.requestStop(Stop{Code: in.record.Status})
		}
	})
}

func (s *supervisor) commandEnded(status int) {
	s.endCommandsTurn()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping {
		return
	}
	s.state.Command, s.record.Status = nil, status
	if s.record.Detached && !s.state.Stay {
		s.requestStop(Stop{Code: status})
	} else if s.record.Detached {
		_ = s.store() // and again when it stops
	}
}

// carryOn takes up the command of a sandbox that has started again, detached.
func (in *instance) carryOn() {
	in.mu.Lock()
	c := in.state.Command
	if in.spec.imported() && !in.machine.Resumed {
		c = consoleCommand()
	}
	in.record.Detached = true
	if !in.machine.Resumed || c == nil {
		in.state.Command, in.state.Stay = nil, true
	}
	in.mu.Unlock()
	switch {
	case c != nil && in.machine.Resumed:
		in.rejoin(*c)
	case c != nil && c.Unattended:
		if err := in.startCommand(c.Exec, nil); err != nil {
			in.machine.Notice = "its command did not start again: " + err.Error()
		}
	}
}

// rejoin takes up a command that was running when the machine was saved.
func (in *instance) rejoin(c command) {
	in.setCommandsTurn(in.rejoinExec(c))
	stream, err := in.ask(in.interrupted, wire.Request{Exec: &wire.Exec{ID: MainID}})
	if err == nil {
		err = in.recordOutput(c)
	}
	if err != nil {
		in.main.end(StatusFailed)
	} else if size, stale := in.main.resume(stream, c); size != (wire.Size{}) {
		go in.resizeCommand(size, stale)
	}
}

// savedCommand returns the command as it is now, or nil.
func (s *supervisor) savedCommand() *command {
	s.mu.Lock()
	c := s.state.Command
	s.mu.Unlock()
	if c == nil {
		return nil
	}
	return s.main.save(*c)
}
