package disk

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Size returns how many bytes the file system of a folder holds, or 0 if it does not say.
func Size(dir string) int64 {
	var system unix.Statfs_t
	_ = unix.Statfs(dir, &system)
	return int64(system.Blocks * uint64(system.Bsize))
}

// CheckRoom refuses to let size more bytes take the last of the file system that f is on:
// 512 MiB, or a twentieth of a small one. A running machine ends when it cannot write its disk.
func CheckRoom(f *os.File, size int64) error {
	var system unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &system) != nil || system.Blocks == 0 { // it does not say
		return nil
	}
	block := uint64(system.Bsize)
	if system.Bavail*block < uint64(size)+min(512<<20, system.Blocks*block/20) {
		return fmt.Errorf("%w, or too little for a sandbox to go on; free some, as with `jetable gc`", unix.ENOSPC)
	}
	return nil
}
