package held

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/host/disk"
)

// Copy replaces what is held in the folder to with what is held in from.
// No sandbox may be changing either.
func Copy(from, to string) error {
	from, to = filepath.Join(from, "held"), filepath.Join(to, "held")
	if err := os.RemoveAll(to); err != nil {
		return err
	}
	if _, err := os.Lstat(from); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	copies := map[uint64]string{} // of files with several names, by inode
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		target := to + strings.TrimPrefix(path, from)
		if stat := info.Sys().(*syscall.Stat_t); stat.Nlink > 1 && !info.IsDir() {
			if first, ok := copies[stat.Ino]; ok {
				return unix.Linkat(unix.AT_FDCWD, first, unix.AT_FDCWD, target, 0)
			}
			copies[stat.Ino] = target
		}
		if err := copyVersion(path, target, info); err != nil {
			return err
		}
		if info.IsDir() && filepath.Base(filepath.Dir(path)) == "data" {
			return fs.SkipDir // it is empty, and may be unreadable
		}
		return nil
	})
}

func copyVersion(from, to string, info fs.FileInfo) (err error) {
	switch mode := info.Mode(); {
	case mode.IsDir():
		err = errors.Join(os.Mkdir(to, 0o700), os.Chmod(to, mode))
	case mode.IsRegular():
		if mode&0o400 == 0 && os.Chmod(from, mode|0o400) == nil {
			defer os.Chmod(from, mode) //nolint:errcheck // as it did a moment ago
		}
		err = errors.Join(disk.Copy(from, to), os.Chmod(to, mode))
	default:
		var link string
		if link, err = os.Readlink(from); err == nil {
			err = os.Symlink(link, to)
		}
	}
	if err != nil {
		return err
	}
	when := unix.NsecToTimespec(info.ModTime().UnixNano())
	return unix.UtimesNanoAt(unix.AT_FDCWD, to, []unix.Timespec{when, when}, unix.AT_SYMLINK_NOFOLLOW)
}
