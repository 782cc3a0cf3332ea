package held

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Drop deletes all that is held in a receipt's folder.
func Drop(dir string) error { return os.RemoveAll(filepath.Join(dir, "held")) }

// Copy replaces what is held in the folder to with what is held in from.
// No sandbox may be changing either.
func Copy(from, to string) error {
	if err := Drop(to); err != nil {
		return err
	}
	from, to = filepath.Join(from, "held"), filepath.Join(to, "held")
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
		v, err := Change{Data: path}.Version()
		if err == nil {
			err = writeVersion(target, v)
		}
		if err != nil {
			return err
		}
		if info.IsDir() && filepath.Base(filepath.Dir(path)) == "data" {
			return fs.SkipDir // it is empty, and may be unreadable
		}
		return nil
	})
}
