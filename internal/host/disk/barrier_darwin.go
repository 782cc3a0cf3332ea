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
