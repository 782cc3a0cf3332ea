package qemu

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/child"
)

// A state goes through a socket, since QEMU 11 neither writes one to a file's descriptor nor reads it from one.

// Save writes a paused machine's state to w, apart from memory whose file takes the writes (Config.RAM and OwnRAM).
func (m *Monitor) Save(w io.Writer) error {
	return m.migrate("migrate", func(conn *net.UnixConn) error {
		if _, err := io.Copy(w, conn); err != nil {
			return fmt.Errorf("cannot write the machine's state: %w", err)
		}
		return nil
	})
}

// Load reads what Save wrote into a machine that was started with Config.Incoming.
func (m *Monitor) Load(r io.Reader) error {
	return m.migrate("migrate-incoming", func(conn *net.UnixConn) error {
		_, _ = io.Copy(conn, r) // QEMU says whether it got enough
		return nil
	})
}

func (m *Monitor) migrate(command string, transfer func(*net.UnixConn) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.migration = ""
	const capabilities = `{"capabilities":[{"capability":"x-ignore-shared","state":true},{"capability":"events","state":true}]}`
	if err := m.run("migrate-set-capabilities", capabilities, nil); err != nil {
		return err
	}
	if command == "migrate" { // QEMU limits its speed, with a network in mind
		if err := m.run("migrate-set-parameters", `{"max-bandwidth":1099511627776}`, nil); err != nil {
			return err
		}
	}
	ours, theirs, err := child.SocketPair()
	if err != nil {
		return err
	}
	if err := errors.Join(m.run("getfd", `{"fdname":"state"}`, theirs), theirs.Close()); err != nil {
		return errors.Join(err, ours.Close())
	}
	transferred := make(chan error, 1)
	go func() {
		defer ours.Close()
		transferred <- transfer(ours)
	}()
	if err = m.run(command, `{"uri":"fd:state"}`, nil); err == nil {
		err = m.awaitMigration()
	}
	_ = ours.SetDeadline(time.Now().Add(monitorPatience))
	if err != nil {
		_ = ours.Close()
	}
	if cause := <-transferred; cause != nil && !errors.Is(cause, net.ErrClosed) {
		return cause
	}
	return err
}

func (m *Monitor) awaitMigration() error {
	for m.migration != "completed" {
		if m.migration == "failed" || m.migration == "cancelled" {
			return errors.New("QEMU could not transfer the machine's state")
		}
		if _, err := m.read(); err != nil {
			return err
		}
	}
	return nil
}

// ResumeSaved is Resume after Save, which QEMU announces a moment before it is ready to go on.
func (m *Monitor) ResumeSaved() error {
	for deadline := time.Now().Add(monitorPatience); ; time.Sleep(2 * time.Millisecond) {
		if err := m.Resume(); err == nil || !strings.Contains(err.Error(), "not finalized") || time.Now().After(deadline) {
			return err
		}
	}
}
