//go:build linux

package layer

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire"
)

// Become puts the files of dir, a folder at the top of the disk, in place of all others but the
// kernel's modules. What runs goes on without its files, so the machine must boot next.
func Become(dir string) error {
	const modules = "/lib/modules"
	old := dir + ".old"
	own, noModules := filepath.EvalSymlinks(modules)
	kept := []string{"dev", "proc", "run", "sys", "lost+found", filepath.Base(dir), filepath.Base(old)}
	move := func(from, to string) error {
		entries, err := os.ReadDir(from)
		for _, entry := range entries {
			if name := entry.Name(); err == nil && !slices.Contains(kept, name) {
				_ = unix.Unmount(filepath.Join(from, name), unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW) // few are mount points
				err = os.Rename(filepath.Join(from, name), filepath.Join(to, name))
			}
		}
		return err
	}
	err := os.Mkdir(old, 0o700)
	if err == nil {
		err = move("/", old)
	}
	if err == nil {
		err = move(dir, "/")
	}
	if err != nil {
		return err
	}
	if noModules == nil {
		err = errors.Join(os.MkdirAll("/lib", 0o755), os.RemoveAll(modules), os.Rename(old+own, modules))
	}
	for _, shared := range []string{"/tmp", "/var/tmp"} {
		err = errors.Join(err, os.MkdirAll(shared, 0o755), unix.Chmod(shared, 0o1777))
	}
	err = errors.Join(err, os.MkdirAll("/root", 0o700), os.MkdirAll("/etc", 0o755), os.WriteFile(wire.NoSystemd, nil, 0o644), os.RemoveAll(dir))
	_ = os.RemoveAll(old) // but for what has something mounted on it
	unix.Sync()
	return err
}
