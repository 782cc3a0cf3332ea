package supervisor

import (
	"github.com/jetable/jetable/internal/wall/qemu"
	"github.com/jetable/jetable/internal/wall/vm"
)

// explain names a full disk as the cause of an end, since whoever noticed first knows only that the machine is gone.
func (s *supervisor) explain(stop Stop) Stop {
	if s.machine != nil {
		if v, ok := s.machine.wall.(*vm.Machine); ok && v.OutOfSpace() {
			stop.Code, stop.Reason = StatusFailed, qemu.NoSpace
		}
	}
	return stop
}
