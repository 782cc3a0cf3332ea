package qemu

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// monitorPatience bounds each wait for QEMU.
const monitorPatience = 5 * time.Minute

// A Monitor gives orders to QEMU, over QMP.
type Monitor struct {
	mu      sync.Mutex
	conn    *net.UnixConn
	greeted bool
	// messages has what listen passes on, and is closed after broken is set.
	messages chan qmpMessage
	broken   error
	// migration is the last status that QEMU announced.
	migration string
}

// newMonitor calls stalled when QEMU has paused the machine because it cannot write the disk's file.
func newMonitor(conn *net.UnixConn, stalled func()) *Monitor {
	m := &Monitor{conn: conn, messages: make(chan qmpMessage, 16)}
	go m.listen(stalled)
	return m
}

type qmpMessage struct {
	Return json.RawMessage
	Error  *struct{ Desc string }
	Event  string
	Data   struct{ Status, Action string }
}

// listen reads until QEMU ends. It drops the events that no command waits for, which a guest can cause without end.
func (m *Monitor) listen(stalled func()) {
	defer close(m.messages)
	for in := json.NewDecoder(m.conn); ; {
		var message qmpMessage
		if m.broken = in.Decode(&message); m.broken != nil {
			return
		}
		switch {
		case message.Event == "" || message.Event == "MIGRATION":
			m.messages <- message
		case message.Event == "BLOCK_IO_ERROR" && message.Data.Action == "stop":
			stalled()
		}
	}
}

func (m *Monitor) read() (message qmpMessage, err error) {
	var open bool
	select {
	case message, open = <-m.messages:
	case <-time.After(monitorPatience):
		return message, fmt.Errorf("QEMU does not answer: %w", os.ErrDeadlineExceeded)
	}
	if !open {
		return message, fmt.Errorf("QEMU does not answer: %w", m.broken)
	}
	if message.Event == "MIGRATION" {
		m.migration = message.Data.Status
	}
	return message, nil
}

// run runs a command whose arguments are a JSON object. file may be nil.
func (m *Monitor) run(command, arguments string, file *os.File) error {
	if !m.greeted {
		m.greeted = true
		if _, err := m.read(); err != nil {
			return err
		}
		if err := m.run("qmp_capabilities", "{}", nil); err != nil {
			return err
		}
	}
	var rights []byte
	if file != nil {
		rights = syscall.UnixRights(int(file.Fd()))
	}
	_ = m.conn.SetWriteDeadline(time.Now().Add(monitorPatience))
	if _, _, err := m.conn.WriteMsgUnix(fmt.Appendf(nil, `{"execute":%q,"arguments":%s}`, command, arguments), rights, nil); err != nil {
		return fmt.Errorf("QEMU does not answer: %w", err)
	}
	for {
		switch message, err := m.read(); {
		case err != nil:
			return err
		case message.Error != nil:
			return fmt.Errorf("QEMU refused %s: %s", command, message.Error.Desc)
		case message.Return != nil:
			return nil
		}
	}
}

func (m *Monitor) simple(command string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.run(command, "{}", nil)
}

// Pause stops the processors, and writes out what QEMU holds of the disk.
func (m *Monitor) Pause() error { return m.simple("stop") }

// Resume starts the processors.
func (m *Monitor) Resume() error { return m.simple("cont") }

// Save writes a paused machine's state to f, apart from memory that is kept in a file (Config.WriteRAM).
func (m *Monitor) Save(f *os.File) error { return m.migrate("migrate", f) }

// Load reads what Save wrote into a machine that was started with Config.Incoming.
func (m *Monitor) Load(f *os.File) error { return m.migrate("migrate-incoming", f) }

func (m *Monitor) migrate(command string, f *os.File) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.migration = ""
	const capabilities = `{"capabilities":[{"capability":"x-ignore-shared","state":true},{"capability":"events","state":true}]}`
	if err := m.run("migrate-set-capabilities", capabilities, nil); err != nil {
		return err
	}
	if err := m.run("getfd", `{"fdname":"state"}`, f); err != nil {
		return err
	}
	if err := m.run(command, `{"uri":"fd:state"}`, nil); err != nil {
		return err
	}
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
