package vm

import hostload "github.com/jetable/jetable/internal/host/load"

// Watch returns a function that says what the guest has done since the last call.
func (m *Machine) Watch() func() hostload.State { return hostload.Watch(m.Pid()) }
