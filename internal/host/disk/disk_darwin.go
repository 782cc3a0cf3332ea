package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

func barrier(f *os.File) error {
	if _, err := unix.FcntlInt(f.Fd(), unix.F_BARRIERFSYNC, 0); err == nil {
		return nil
	}
	return f.Sync() // which is F_FULLFSYNC, where the file system has that
}

// Allocate makes f that long, and takes the space without writing it, where the file system can.
func Allocate(*os.File, int64) error { return unix.ENOTSUP }
