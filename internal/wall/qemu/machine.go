package qemu

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/jetable/jetable/internal/host/child"
)

// A Machine is a running QEMU. It does not outlive this process.
type Machine struct {
	// The host ends of the guest's two serial ports and of its network link.
	Control, Share, Network *net.UnixConn
	// Keyboard takes what is typed on the serial line.
	Keyboard io.Writer
	*Monitor

	process *os.Process
	memory  int64    // its size
	devices *os.File // see SaveDevices
	sockets []*net.UnixConn
	output  child.Tail
	noSpace atomic.Bool
	done    chan struct{}
	err     error // how QEMU ended; set before done is closed
}

// Start starts QEMU, and does not wait for it.
func Start(c Config) (*Machine, error) {
	program, err := Program(c.Arch)
	if err != nil {
		return nil, err
	}
	m := &Machine{memory: c.Memory, done: make(chan struct{})}
	command := exec.Command(program, append(c.args(), unmerged...)...)
	command.Env = []string{} // an escaped guest is to find no key here
	command.Dir = "/"
	command.Stderr = &m.output
	for range fdEnd - fdMonitor {
		ours, theirs, err := child.SocketPair()
		if err != nil {
			m.closeSockets()
			return nil, err
		}
		defer theirs.Close()
		m.sockets = append(m.sockets, ours)
		command.ExtraFiles = append(command.ExtraFiles, theirs)
	}
	if c.OwnRAM != nil {
		command.ExtraFiles = append(command.ExtraFiles, c.OwnRAM)
	} else if c.BaseRAM != nil && Shares() {
		if m.devices, err = devicesFile(); err != nil {
			m.closeSockets()
			return nil, err
		}
		command.ExtraFiles = append(command.ExtraFiles, m.devices)
	}
	if err := c.start(command); err != nil {
		m.closeSockets()
		return nil, fmt.Errorf("cannot start QEMU: %w", err)
	}
	socket := func(fd int) *net.UnixConn { return m.sockets[fd-fdMonitor] }
	m.process = command.Process
	m.Control, m.Share, m.Network = socket(fdControl), socket(fdShare), socket(fdNetwork)
	m.Monitor = newMonitor(socket(fdMonitor), m.endForLackOfSpace)
	m.Keyboard = socket(fdConsole)
	screen := io.Writer(&m.output)
	if c.Console != nil {
		screen = io.MultiWriter(screen, c.Console)
	}
	go func() {
		_, _ = io.Copy(screen, socket(fdConsole))
		m.err = command.Wait()
		close(m.done)
	}()
	return m, nil
}

// Pid is QEMU's process id.
func (m *Machine) Pid() int { return m.process.Pid }

// Done is closed when QEMU has ended.
func (m *Machine) Done() <-chan struct{} { return m.done }

// PoweredOff reports, once Done is closed, whether the machine ended in good order.
func (m *Machine) PoweredOff() bool { return m.err == nil }

// Kill ends the machine at once, and does not wait for its memory to be freed.
func (m *Machine) Kill() {
	_ = m.process.Kill()
	m.closeSockets()
}

// NoSpace says why a machine ended, if OutOfSpace reports true.
const NoSpace = "the machine was stopped because this computer's disk is full; free some space, as with `jetable gc`"

// endForLackOfSpace ends a machine that would stay paused for ever. Its disk is left as after a power cut.
func (m *Machine) endForLackOfSpace() {
	if !m.noSpace.Swap(true) {
		fmt.Fprintln(&m.output, NoSpace)
		_ = m.process.Kill()
	}
}

// OutOfSpace reports whether the machine was ended because the host had no room for what the guest wrote.
func (m *Machine) OutOfSpace() bool { return m.noSpace.Load() }

func (m *Machine) closeSockets() {
	for _, socket := range m.sockets {
		_ = socket.Close()
	}
	_ = m.devices.Close()
}

// Output is the last of what QEMU and the guest's console printed. It is untrusted text.
func (m *Machine) Output() string { return m.output.String() }

// Fail ends the machine, and returns err with what it last printed.
func (m *Machine) Fail(err error) error {
	select { // a QEMU that is failing says why
	case <-m.Done():
	case <-time.After(100 * time.Millisecond):
	}
	m.Kill()
	<-m.Done()
	if output := m.Output(); output != "" {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return err
}
