package share

import (
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// awaitInput waits a moment for fd to be readable, unseen by Go's scheduler. Told
// of the wait, it would take the processor away every 10 ms, and its monitor
// thread would then wake fifty times over, at the cost of the guest's processors.
func awaitInput(fd uintptr, limit time.Duration) {
	fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	if runtime.GOMAXPROCS(0) == 1 { // all else would have to wait too
		_, _ = unix.Poll(fds, int(limit.Milliseconds()))
		return
	}
	left := unix.NsecToTimespec(int64(limit)) // the kernel counts it down
	for {
		_, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&fds[0])), 1, uintptr(unsafe.Pointer(&left)), 0, 0, 0)
		if errno != unix.EINTR {
			return
		}
		runtime.Gosched() // the signal was the scheduler's, or the garbage collector's
	}
}
