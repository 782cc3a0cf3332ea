package qemu

import (
	"errors"
	"fmt"
	"os"
)

// AddLayer sends a paused machine's writes to the empty overlay at path from now
// on. It becomes Config.Disks[index], and the layer below never changes again.
func (m *Monitor) AddLayer(index int, path string, durable bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	// QEMU can open no new file, and will want this one read-only when it has a layer above it.
	for _, access := range []int{os.O_RDWR, os.O_RDONLY} {
		f, err := os.OpenFile(path, access, 0)
		if err != nil {
			return err
		}
		if err := errors.Join(m.run("add-fd", fmt.Sprintf(`{"fdset-id":%d}`, index), f), f.Close()); err != nil {
			return err
		}
	}
	node := fmt.Sprintf(`{"node-name":"disk%d","driver":"qcow2","backing":null,"discard":"unmap","cache":{"no-flush":%t},`+
		`"file":{"driver":"file","locking":"off","filename":"/dev/fdset/%[1]d"}}`, index, !durable)
	if err := m.run("blockdev-add", node, nil); err != nil {
		return err
	}
	return m.run("blockdev-snapshot", fmt.Sprintf(`{"node":"disk%d","overlay":"disk%d"}`, index-1, index), nil)
}
