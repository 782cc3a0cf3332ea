//go:build linux

package guest

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/guest/people"
	"github.com/jetable/jetable/internal/wire"
)

func (d *daemon) exec(e wire.Exec) (func(wire.Stream), error) {
	if len(e.Args) == 0 {
		p, err := d.process(e.ID)
		if err != nil {
			return nil, err
		}
		return p.attach, nil
	}
	kills := d.oomKills()
	p, err := d.start(e)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	d.processes[e.ID] = p
	d.mu.Unlock()
	go func() {
		p.run(func() bool { return d.oomKills() > kills })
		d.mu.Lock()
		if d.processes[e.ID] == p {
			delete(d.processes, e.ID)
		}
		d.mu.Unlock()
	}()
	return p.attach, nil
}

// discard kills a command, if there is one of that ID, and frees the ID.
func (d *daemon) discard(id string) {
	p, err := d.process(id)
	if err != nil {
		return
	}
	if p.terminal != nil { // its leader's death would reach the command only a moment later
		if conn, err := p.terminal.SyscallConn(); err == nil {
			_ = conn.Control(func(fd uintptr) {
				if group, err := unix.IoctlGetInt(int(fd), unix.TIOCGPGRP); err == nil && int32(group) > 1 {
					_ = syscall.Kill(-int(int32(group)), syscall.SIGKILL)
				}
			})
		}
	}
	_ = syscall.Kill(-p.pid, syscall.SIGKILL)
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.processes, id)
}

func (d *daemon) start(e wire.Exec) (*process, error) {
	who, err := d.person(e)
	if err != nil {
		return nil, err
	}
	return d.startAs(e, who)
}

func (d *daemon) startAs(e wire.Exec, who people.Person) (*process, error) {
	env := d.environment(e, who)
	if _, err := os.Stat(env["PWD"]); err != nil {
		return nil, fmt.Errorf("cannot work in %s: %w", env["PWD"], errors.Unwrap(err))
	}
	path, err := env.find(e.Args[0])
	if err != nil {
		return nil, err
	}
	user := &syscall.Credential{Uid: uint32(who.UID), Gid: uint32(who.GID), Groups: d.groupsOf(who)}
	streams, err := openStdio(e.Terminal, e.NoInput, who.UID)
	if err != nil {
		return nil, err
	}
	defer closeAll(streams.theirs)

	args, sys := e.Args, &syscall.SysProcAttr{Credential: user, Setsid: true}
	if d.confined() {
		sys.Credential = nil
	}
	if e.Terminal != nil && e.Terminal.Stdin {
		sys.Setctty = true
		path, args = self, slices.Concat([]string{sessionName, path}, args)
	}
	attr := &syscall.ProcAttr{Dir: env["PWD"], Env: env.list(), Sys: sys}
	for _, f := range streams.theirs {
		attr.Files = append(attr.Files, f.Fd())
	}
	pid, err := spawn(path, args, attr)
	if err != nil {
		closeAll(streams.ours)
		return nil, cannotRun(e.Args[0], err)
	}
	p := newProcess(pid, streams)
	p.mute = sys.Setctty && d.enclosure != nil && d.enclosure.GVisor
	return p, nil
}

func (d *daemon) process(id string) (*process, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if p := d.processes[id]; p != nil {
		return p, nil
	}
	return nil, errors.New("the command has ended")
}

func (d *daemon) signal(s wire.Signal) error {
	p, err := d.process(s.ID)
	if err != nil {
		return err
	}
	number := unix.SignalNum(s.Name)
	if number == 0 {
		return fmt.Errorf("%q is not a signal", s.Name)
	}
	return syscall.Kill(-p.pid, number)
}

func (d *daemon) resize(r wire.Resize) error {
	p, err := d.process(r.ID)
	if err != nil {
		return err
	}
	if p.terminal == nil {
		return errors.New("the command has no terminal")
	}
	if p.mute {
		defer p.raise(unix.SIGWINCH)
	}
	return setSize(p.terminal, r.Size)
}
