package nofollow

import (
	"errors"
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const searchFlags = unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC

// seeksHoles says that SEEK_DATA can be believed.
const seeksHoles = true

func openBeneath(root int, name string) (int, error) {
	fd, err := unix.Openat2(root, name, &unix.OpenHow{Flags: searchFlags, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS})
	if err == nil || errors.Is(err, unix.ENOENT) {
		return fd, err
	}
	// The kernel may lack openat2, or the path may be too long for one call.
	return openStepwise(root, name)
}

// chmod goes through /proc, since fchmodat follows symlinks before Linux 6.6.
func chmod(dir int, base string, mode uint32) error {
	fd, err := unix.Openat(dir, base, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.EACCES) && base == "." {
		// Even "." cannot be looked up in a folder that may not be searched.
		fd, err = unix.FcntlInt(uintptr(dir), unix.F_DUPFD_CLOEXEC, 0)
	}
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return err
	}
	if st.Mode&unix.S_IFMT == unix.S_IFLNK {
		return unix.ELOOP
	}
	return unix.Chmod("/proc/self/fd/"+strconv.Itoa(fd), mode)
}

func makeSpecial(dir int, base string, mode fs.FileMode) error {
	switch mode.Type() {
	case fs.ModeNamedPipe:
		return unix.Mknodat(dir, base, unix.S_IFIFO|0o600, 0)
	case fs.ModeSocket:
		return unix.Mknodat(dir, base, unix.S_IFSOCK|0o600, 0)
	}
	return unix.ENOTSUP
}

// reflink makes to share from's blocks, on the file systems that can.
func reflink(to, from *os.File) bool { return unix.IoctlFileClone(int(to.Fd()), int(from.Fd())) == nil }

// cloneAs is for systems whose clones are made by name. Linux has reflink.
func cloneAs(string, *os.File) bool { return false }

// syncAll syncs the file system of dir, or each if that is nil.
func syncAll(dir *os.File) error {
	if dir == nil {
		unix.Sync()
		return nil
	}
	return unix.Syncfs(int(dir.Fd()))
}
