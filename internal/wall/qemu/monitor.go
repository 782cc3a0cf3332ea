package qemu

import (
	"encoding/json"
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

// Ping returns when QEMU has answered.
func (m *Monitor) Ping() error { return m.simple("query-status") }

// Pause stops the processors, and writes out what QEMU holds of the disk.
func (m *Monitor) Pause() error { return m.simple("stop") }

// Resume starts the processors.
func (m *Monitor) Resume() error { return m.simple("cont") }
