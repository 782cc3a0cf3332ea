package share

import (
	"io/fs"
	"strconv"

	"golang.org/x/sys/unix"
)

// chmod pins the file first, because fchmodat follows symlinks before Linux 6.6.
func (p place) chmod(mode uint32) error {
	fd, err := p.open(unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return err
	}
	if kindOf(st.Mode) == fs.ModeSymlink {
		return unix.ENOTSUP
	}
	return unix.Chmod(descriptorPath(fd), mode)
}

// openBeneath opens a folder, only to name files in it, by a path that has no symlink.
func openBeneath(root int, path string) (int, error) {
	return unix.Openat2(root, path, &unix.OpenHow{
		Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS,
	})
}

func descriptorPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// fileClock reads the coarse clock that the kernel stamps files with. By the
// fine one, a file that was touched could seem newer than one written after it.
func fileClock() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) // fails only for an unknown clock
	return now.Nano()
}
