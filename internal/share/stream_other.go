//go:build !linux

package share

import (
	"time"

	"golang.org/x/sys/unix"
)

// awaitInput waits a moment for fd to be readable.
func awaitInput(fd uintptr, limit time.Duration) {
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(limit.Milliseconds()))
}
