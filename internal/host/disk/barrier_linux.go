package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

func barrier(f *os.File) error { return unix.Fdatasync(int(f.Fd())) }
