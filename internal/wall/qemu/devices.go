package qemu

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Save leaves out only memory whose file takes the writes. Of a private mapping it reads every page, which
// takes seconds. The command that QEMU has for Xen saves the devices alone, but leaves out the firmware's
// memory too. That has not changed since the boot, so it is taken from the state that the machine started with:
//
//	the format | the board, and the firmware's memory | the devices | a description, for debuggers
const (
	format        = "QEVM\x00\x00\x00\x03"
	deviceSection = "\x04"
	// The memory's section has a number, of four bytes. That comes before its name, and after its end.
	memoryName    = "\x03ram"
	endOfMemory   = "\x00\x00\x00\x00\x00\x00\x00\x10\x7e"
	noDescription = "\x06\x00\x00\x00\x02{}"
	// maxState is far more than one without memory takes.
	maxState = 64 << 20
)

// ErrOpaque means that a machine's memory can be saved only by QEMU, with Save.
var ErrOpaque = errors.New("the machine's memory cannot be read from outside")

// Preamble returns all that comes before the devices, in a state that has no memory but the firmware's.
func Preamble(state io.ReaderAt) ([]byte, error) {
	data, err := io.ReadAll(io.NewSectionReader(state, 0, maxState))
	if err != nil {
		return nil, err
	}
	name := bytes.Index(data, []byte(memoryName)) // which comes before anything that the guest wrote
	if name < len(format) || len(data) == maxState {
		return nil, ErrOpaque
	}
	border := slices.Concat([]byte(endOfMemory), data[name-4:name], []byte(deviceSection))
	at := bytes.Index(data, border)
	if at < 0 || at != bytes.LastIndex(data, border) { // a guest can write the same bytes in its firmware, or in a device
		return nil, ErrOpaque
	}
	return data[:at+len(border)-len(deviceSection)], nil
}

// SaveDevices is Save with none of the memory, for a machine that has a View. The preamble is that of the state that it loaded.
// With ErrOpaque it has written nothing.
func (m *Machine) SaveDevices(w io.Writer, preamble []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	opening := make([]byte, len(format+deviceSection))
	err := m.run("xen-save-devices-state", fmt.Sprintf(`{"filename":%q,"live":false}`, endPath), nil)
	if err == nil {
		_, err = m.devices.ReadAt(opening, 0)
	}
	if err != nil || string(opening) != format+deviceSection {
		return errors.Join(ErrOpaque, err)
	}
	devices := io.NewSectionReader(m.devices, int64(len(format)), maxState)
	if _, err := io.Copy(w, io.MultiReader(bytes.NewReader(preamble), devices, strings.NewReader(noDescription))); err != nil {
		return fmt.Errorf("cannot write the machine's state: %w", err)
	}
	return nil
}
