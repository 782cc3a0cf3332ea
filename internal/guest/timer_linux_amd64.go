package guest

import (
	"bytes"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

func writePort(port uint16, value byte)

// stopIntervalTimer has a PC's oldest timer count down one last time. The kernel
// never uses it, and as it powers up it wakes the emulator 36 times a second.
func stopIntervalTimer() {
	const counter, command, oneShot = 0x40, 0x43, 0x30
	if used, err := os.ReadFile("/proc/timer_list"); err != nil || bytes.Contains(used, []byte("Device: pit")) {
		return
	}
	runtime.LockOSThread() // the permission is one thread's
	defer runtime.UnlockOSThread()
	if unix.Ioperm(counter, 4, 1) == nil {
		writePort(command, oneShot)
		writePort(counter, 0)
		writePort(counter, 0)
		_ = unix.Ioperm(counter, 4, 0)
	}
}
