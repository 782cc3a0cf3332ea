//go:build !linux

package share

import (
	"time"

	"golang.org/x/sys/unix"
)

func (p place) chmod(mode uint32) error {
	return unix.Fchmodat(p.dir, p.name, mode, unix.AT_SYMLINK_NOFOLLOW)
}

func openBeneath(int, string) (int, error) { return noDir, unix.ENOSYS }

func fileClock() int64 { return time.Now().UnixNano() }
