package image

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/host/hostmem"
)

const tmpfs = 0x01021994

// scratchInMemory returns a better place for the usual packages, if there is memory to spare: dpkg syncs its records ten times for each.
func scratchInMemory() (string, bool) {
	const room, noExec = 4 << 30, 8
	if os.Getenv("TMPDIR") != "" || hostmem.Read().Free < room {
		return "", false
	}
	for _, dir := range []string{"/tmp", "/dev/shm"} {
		var stat unix.Statfs_t
		if unix.Statfs(dir, &stat) == nil && stat.Type == tmpfs && stat.Flags&noExec == 0 && stat.Bavail*uint64(stat.Bsize) >= room && unix.Access(dir, unix.W_OK) == nil {
			return dir, true
		}
	}
	return "", false
}

// scratchDir is where mmdebstrap unpacks a system, which takes some 2 GB. A home folder would not do, since
// it works with other ids. Debian 13 keeps /tmp in memory, and gives it half of what a small server has.
func scratchDir() string {
	var stat unix.Statfs_t
	if os.Getenv("TMPDIR") == "" && unix.Statfs("/tmp", &stat) == nil && stat.Type == tmpfs && unix.Access("/var/tmp", unix.W_OK) == nil {
		return "/var/tmp"
	}
	return os.TempDir()
}

// scratchOf returns the folder that a build was given.
func scratchOf(builder *exec.Cmd) (dir string) {
	for _, variable := range builder.Env { // the last counts
		if value, ok := strings.CutPrefix(variable, "TMPDIR="); ok {
			dir = value
		}
	}
	return dir
}

// A fullDisk reads mmdebstrap's output, whose last lines do not say that it ran out of room.
type fullDisk struct{ seen atomic.Bool }

func (f *fullDisk) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("No space left on device")) || bytes.Contains(p, []byte("don't have enough free space")) {
		f.seen.Store(true)
	}
	return len(p), nil
}
