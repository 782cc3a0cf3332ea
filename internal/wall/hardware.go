package wall

import (
	"context"
	"errors"
	"runtime"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/wall/qemu"
	"github.com/jetable/jetable/internal/wall/vm"
)

// Accelerator names what runs the processors of a wall that boots.
func Accelerator(d dirs.Dirs) string {
	accel, _ := vm.Accelerator(d, runtime.GOARCH)
	return string(accel)
}

// CheckHardware says why such a wall would emulate, if it would. It starts nothing.
func CheckHardware(d dirs.Dirs) error {
	if accel, why := vm.Accelerator(d, runtime.GOARCH); accel == qemu.TCG {
		return errors.New(why)
	}
	return nil
}

// TryHardware also runs a small guest, since a /dev/kvm that opens may not work.
func TryHardware(ctx context.Context, d dirs.Dirs) error {
	if err := CheckHardware(d); err != nil {
		return err
	}
	best, _ := qemu.Best(runtime.GOARCH)
	if err := qemu.Try(ctx, runtime.GOARCH, best); !errors.Is(err, qemu.ErrNoRestore) { // such a QEMU still boots
		return err
	}
	return nil
}
