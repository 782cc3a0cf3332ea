//go:build linux

package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire"
)

// Behind the process wall the system's folders are the host's, read-only. To
// put a file of the sandbox's own in one, the folder is covered with a copy in
// memory whose entries are mounted from the original. Nothing changes on the host.

// copies are the folders that sealHostFiles makes read-only.
var copies = []string{"/"}

// adoptHostFiles makes the user's account, and terminals that are not the host's.
func adoptHostFiles(uid, gid int) (account, error) {
	a := account{uid: uid, gid: gid, shell: "/bin/bash"}
	if _, err := os.Stat(a.shell); err != nil {
		a.shell = "/bin/sh"
	}
	files := []wire.File{
		{Path: "/etc/passwd", Data: fmt.Appendf(nil, "%s:x:%d:%d::%s:%s\nroot:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n", wire.User, uid, gid, wire.Home, a.shell)},
		{Path: "/etc/group", Data: fmt.Appendf(nil, "%s:x:%d:\nroot:x:0:\nnogroup:x:65534:\n", wire.User, gid)},
		{Path: "/etc/hostname"}, {Path: "/etc/hosts"}, {Path: "/etc/machine-id"},
	}
	if err := makeRoomFor(files); err != nil {
		return a, err
	}
	return a, errors.Join(
		a.writeAll(files), os.Chown(wire.Home, uid, gid),
		mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,mode=600,ptmxmode=666"),
	)
}

// makeRoomFor lets each of the files be written.
func makeRoomFor(files []wire.File) error {
	for _, file := range files {
		dir, err := filepath.EvalSymlinks(filepath.Dir(file.Path))
		for above := filepath.Dir(file.Path); errors.Is(err, fs.ErrNotExist); {
			above = filepath.Dir(above)
			dir, err = filepath.EvalSymlinks(above)
		}
		var system unix.Statfs_t
		if err == nil {
			err = unix.Statfs(dir, &system)
		}
		if err == nil && system.Flags&unix.ST_RDONLY != 0 {
			err = cover(dir)
		}
		if err != nil {
			return fmt.Errorf("cannot make room for %s: %w", file.Path, err)
		}
		if !file.Dir {
			_ = unix.Unmount(file.Path, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW) // the host may have no such file
		}
	}
	return nil
}

func cover(dir string) error {
	original, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer original.Close()
	entries, err := original.ReadDir(0)
	if err != nil {
		return err
	}
	if err := mount("tmpfs", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755"); err != nil {
		return err
	}
	copies = append(copies, dir)
	for _, entry := range entries {
		from, to := fmt.Sprintf("/proc/self/fd/%d/%s", original.Fd(), entry.Name()), filepath.Join(dir, entry.Name())
		if err := mirror(from, to, entry.Type()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s: %w", to, err)
		}
	}
	return nil
}

func mirror(from, to string, kind fs.FileMode) (err error) {
	switch kind {
	case fs.ModeSymlink:
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	case fs.ModeDir:
		err = os.Mkdir(to, 0o755)
	case 0:
		err = unix.Mknod(to, unix.S_IFREG|0o644, 0)
	default: // a socket or a pipe would lead to the host
		return nil
	}
	if err != nil {
		return err
	}
	return unix.Mount(from, to, "", unix.MS_BIND|unix.MS_REC, "")
}

// sealHostFiles leaves writable only the shared and the temporary folders, and
// takes away the devices that were needed for setting up.
func sealHostFiles() (err error) {
	for _, device := range []string{"/dev/fuse", "/dev/net/tun"} {
		err = errors.Join(err, unix.Mount("/dev/null", device, "", unix.MS_BIND, ""))
	}
	for _, dir := range copies {
		err = errors.Join(err, unix.Mount("", dir, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV, ""))
	}
	if err != nil {
		return fmt.Errorf("cannot make the system read-only: %w", err)
	}
	return nil
}
