package image

import (
	"bytes"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// scratchDir is where mmdebstrap unpacks a system, which takes some 2 GB. A home folder would not do, since
// it works with other ids. Debian 13 keeps /tmp in memory, and gives it half of what a small server has.
func scratchDir() string {
	const tmpfs = 0x01021994
	var stat unix.Statfs_t
	if os.Getenv("TMPDIR") == "" && unix.Statfs("/tmp", &stat) == nil && stat.Type == tmpfs && unix.Access("/var/tmp", unix.W_OK) == nil {
		return "/var/tmp"
	}
	return os.TempDir()
}

// A fullDisk reads mmdebstrap's output, whose last lines do not say that it ran out of room.
type fullDisk struct{ seen atomic.Bool }

func (f *fullDisk) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("No space left on device")) || bytes.Contains(p, []byte("don't have enough free space")) {
		f.seen.Store(true)
	}
	return len(p), nil
}
