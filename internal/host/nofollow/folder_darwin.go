package nofollow

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

const searchFlags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC

// seeksHoles is false, since SEEK_DATA on APFS can pass over data that was just written.
const seeksHoles = false

func openBeneath(root int, name string) (int, error) { return openStepwise(root, name) }

func chmod(dir int, base string, mode uint32) error {
	return unix.Fchmodat(dir, base, mode, unix.AT_SYMLINK_NOFOLLOW)
}

// makeSpecial fails, since macOS makes pipes and sockets by path only.
func makeSpecial(int, string, fs.FileMode) error { return unix.ENOTSUP }

// reflink is for systems that clone into an open file. macOS has cloneAs.
func reflink(_, _ *os.File) bool { return false }

// cloneAs makes a new file that shares from's blocks, on APFS.
func cloneAs(to string, from *os.File) bool {
	return unix.Fclonefileat(int(from.Fd()), unix.AT_FDCWD, to, 0) == nil
}

// syncAll has every file system write to its drive, and dir's drive, unless that is nil, empty its cache.
func syncAll(dir *os.File) error {
	if err := unix.Sync(); err != nil || dir == nil {
		return err
	}
	return dir.Sync()
}
