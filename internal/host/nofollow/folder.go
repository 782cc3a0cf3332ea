// Package nofollow works on a folder that a guest has written to. It distrusts
// everything in it: no part of a path is ever followed as a symlink, not even
// one that stays inside (os.Root would, and the change would land on a path
// other than the one that was checked), and opening a pipe never blocks.
//
// Paths are relative and slash-separated, and "." is the folder itself.
package nofollow

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A Folder is an open directory. It may be used from several goroutines.
type Folder struct {
	fd   int
	path string
}

// Open opens the folder at dir, which is the user's choice and may be a symlink.
func Open(dir string) (*Folder, error) {
	fd, err := unix.Open(dir, searchFlags, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	return &Folder{fd, dir}, nil
}

// OpenResolved opens a folder by a path that had no symlink in it when it was
// recorded. A guest may since have put one in the place of a folder above.
func OpenResolved(dir string) (*Folder, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	if resolved != dir {
		return nil, fmt.Errorf("%s now leads to %s through a symlink, which is not followed; put the folder back", dir, resolved)
	}
	root, err := Open("/")
	if err != nil || dir == "/" {
		return root, err
	}
	defer root.Close()
	fd, err := openBeneath(root.fd, dir[1:])
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	return &Folder{fd, dir}, nil
}

// Path returns the name that the folder was opened by.
func (f *Folder) Path() string { return f.path }

// Close releases the folder.
func (f *Folder) Close() error { return unix.Close(f.fd) }

// Valid is fs.ValidPath for names that need not be UTF-8.
func Valid(name string) bool {
	return fs.ValidPath(strings.ToValidUTF8(name, "?")) && !strings.Contains(name, "\x00")
}

// at calls do with the folder that holds name, and name's last element.
func (f *Folder) at(op, name string, do func(dir int, base string) error) error {
	err := func() error {
		if !Valid(name) {
			return unix.EINVAL
		}
		parent, base := path.Split(name)
		if parent == "" {
			return do(f.fd, base)
		}
		dir, err := openBeneath(f.fd, parent[:len(parent)-1])
		if err != nil {
			return err
		}
		defer unix.Close(dir)
		return do(dir, base)
	}()
	if err != nil {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return nil
}

// openStepwise opens a folder below root one element at a time.
func openStepwise(root int, name string) (int, error) {
	dir := root
	for element := range strings.SplitSeq(name, "/") {
		next, err := unix.Openat(dir, element, searchFlags|unix.O_NOFOLLOW, 0)
		if dir != root {
			_ = unix.Close(dir)
		}
		if err != nil {
			return -1, err
		}
		dir = next
	}
	return dir, nil
}

// Lstat describes name. A path that leads through a file or a symlink does not exist.
func (f *Folder) Lstat(name string) (info Info, err error) {
	err = f.at("lstat", name, func(dir int, base string) error {
		var st unix.Stat_t
		// Even "." cannot be looked up in a folder that may not be searched.
		if err := unix.Fstatat(dir, base, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil && (name != "." || unix.Fstat(dir, &st) != nil) {
			return err
		}
		if info = infoOf(&st); !info.IsSymlink() {
			return nil
		}
		target := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(dir, base, target)
		info.Target = string(target[:max(n, 0)])
		return err
	})
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
		return Info{}, nil
	}
	return info, err
}

func (f *Folder) open(name string, flags int, perm fs.FileMode) (file *os.File, err error) {
	err = f.at("open", name, func(dir int, base string) error {
		fd, err := unix.Openat(dir, base, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, uint32(perm.Perm()))
		if err == nil {
			file = os.NewFile(uintptr(fd), name)
		}
		return err
	})
	return file, err
}

// OpenFile opens a regular file, and refuses anything else. A new file has mode 0600.
func (f *Folder) OpenFile(name string, flags int) (*os.File, error) {
	file, err := f.open(name, flags, 0o600)
	if err != nil {
		return nil, err
	}
	if info, err := Stat(file); err != nil || !info.IsFile() {
		_ = file.Close()
		return nil, &fs.PathError{Op: "open", Path: name, Err: errors.New("not a regular file")}
	}
	return file, nil
}

// Create makes a file where nothing is, with perm less the umask.
func (f *Folder) Create(name string, perm fs.FileMode) (*os.File, error) {
	return f.open(name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, perm)
}

// Names lists a folder, sorted.
func (f *Folder) Names(name string) ([]string, error) {
	dir, err := f.open(name, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

// Walk visits what is at name, if anything, and then all that is below it. A
// path that cannot be described or listed is visited with the error, and the
// walk goes on if visit returns nil.
func (f *Folder) Walk(name string, visit func(name string, info Info, err error) error) error {
	info, err := f.Lstat(name)
	if err == nil && !info.Exists {
		return nil
	}
	if err := visit(name, info, err); err != nil || !info.IsDir() {
		return err
	}
	names, err := f.Names(name)
	if err != nil {
		return visit(name, info, err)
	}
	for _, child := range names {
		if err := f.Walk(path.Join(name, child), visit); err != nil {
			return err
		}
	}
	return nil
}

// Remove removes a file, or with dir an empty folder.
func (f *Folder) Remove(name string, dir bool) error {
	flags := 0
	if dir {
		flags = unix.AT_REMOVEDIR
	}
	return f.at("remove", name, func(dir int, base string) error { return unix.Unlinkat(dir, base, flags) })
}

// Make creates what info describes, which is anything but a regular file or a device.
func (f *Folder) Make(name string, info Info) error {
	return f.at("create", name, func(dir int, base string) error {
		switch {
		case info.IsDir():
			return unix.Mkdirat(dir, base, uint32(info.Mode.Perm()))
		case info.IsSymlink():
			return unix.Symlinkat(info.Target, dir, base)
		}
		return makeSpecial(dir, base, info.Mode)
	})
}

// Rename moves from to to, and replaces what is there.
func (f *Folder) Rename(from, to string) error {
	return f.between("rename", from, to, unix.Renameat)
}

// Link gives the file at from the further name to.
func (f *Folder) Link(from, to string) error {
	return f.between("link", from, to, func(fromDir int, from string, toDir int, to string) error {
		return unix.Linkat(fromDir, from, toDir, to, 0)
	})
}

func (f *Folder) between(op, from, to string, do func(int, string, int, string) error) error {
	return f.at(op, from, func(fromDir int, fromBase string) error {
		return f.at("to", to, func(toDir int, toBase string) error { return do(fromDir, fromBase, toDir, toBase) })
	})
}

// LinkOut gives the file at name a further name outside the folder.
func (f *Folder) LinkOut(name, outside string) error {
	return f.at("link", name, func(dir int, base string) error { return unix.Linkat(dir, base, unix.AT_FDCWD, outside, 0) })
}

// MoveIn moves a file from a trusted path to name.
func (f *Folder) MoveIn(outside, name string) error {
	return f.at("move", name, func(dir int, base string) error { return unix.Renameat(unix.AT_FDCWD, outside, dir, base) })
}

// Free returns how many bytes can still be written in the folder.
func (f *Folder) Free() int64 {
	var st unix.Statfs_t
	if unix.Fstatfs(f.fd, &st) != nil || st.Blocks == 0 {
		return math.MaxInt64
	}
	return int64(st.Bavail) * int64(st.Bsize) //nolint:unconvert // its type differs between systems
}

// Sync returns once all that was written to the folder's file system would survive a power cut.
func (f *Folder) Sync() error {
	dir, err := f.open(".", unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return syncAll(nil)
	}
	defer dir.Close()
	return syncAll(dir)
}

// Chmod sets the permissions of anything but a symlink.
func (f *Folder) Chmod(name string, mode fs.FileMode) error {
	return f.at("chmod", name, func(dir int, base string) error { return chmod(dir, base, permissions(mode)) })
}

// Chown sets the owner.
func (f *Folder) Chown(name string, uid, gid uint32) error {
	return f.at("chown", name, func(dir int, base string) error {
		return unix.Fchownat(dir, base, int(uid), int(gid), unix.AT_SYMLINK_NOFOLLOW)
	})
}

// SetModTime sets the modification time, and the access time with it.
func (f *Folder) SetModTime(name string, t time.Time) error {
	return f.at("set the time of", name, func(dir int, base string) error {
		stamp, err := unix.TimeToTimespec(t)
		if err != nil {
			return err
		}
		return unix.UtimesNanoAt(dir, base, []unix.Timespec{stamp, stamp}, unix.AT_SYMLINK_NOFOLLOW)
	})
}
