package supervisor

import (
	"github.com/jetable/jetable/internal/wall/qemu"
	"github.com/jetable/jetable/internal/wall/vm"
)

// explain names a full disk as the cause of an end, since whoever noticed first knows only that the machine is gone.
func (in *instance) explain(stop Stop) Stop {
	if in.machine != nil {
		if v, ok := in.machine.wall.(*vm.Machine); ok && v.OutOfSpace() {
			stop.Code, stop.Reason = StatusFailed, qemu.NoSpace
		}
	}
	return stop
}
