package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

func barrier(f *os.File) error { return unix.Fdatasync(int(f.Fd())) }

// Allocate makes f that long, and takes the space without writing it, where the file system can.
func Allocate(f *os.File, size int64) error { return unix.Fallocate(int(f.Fd()), 0, 0, size) }
