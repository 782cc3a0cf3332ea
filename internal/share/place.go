package share

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

// A place is a name in an open folder. This file and place_*.go make all the
// system calls that take a name, and none of them follows a symlink, even one
// that another sandbox swaps in at that moment.
type place struct {
	dir  int
	name string
}

// noDir stands for a folder that the host does not have.
const noDir = -1

// ownPlace is the place of a file of ours, whose path the guest had no part in.
func ownPlace(path string) place { return place{unix.AT_FDCWD, path} }

func (p place) stat() (st unix.Stat_t, err error) {
	err = retry(func() error { return unix.Fstatat(p.dir, p.name, &st, unix.AT_SYMLINK_NOFOLLOW) })
	return st, err
}

func (p place) open(flag int, mode uint32) (fd int, err error) {
	flag |= unix.O_NOFOLLOW | unix.O_CLOEXEC | unix.O_NONBLOCK | unix.O_NOCTTY
	err = retry(func() error {
		fd, err = unix.Openat(p.dir, p.name, flag, mode)
		return err
	})
	return fd, err
}

func (p place) openDir() (int, error) { return p.open(unix.O_RDONLY|unix.O_DIRECTORY, 0) }

// openFile opens a regular file, and nothing else: opening a device may already do something.
func (p place) openFile(flag int) (*os.File, error) {
	st, err := p.stat()
	if err != nil {
		return nil, err
	}
	if !fileMode(&st).IsRegular() {
		return nil, unix.EINVAL
	}
	fd, err := p.open(flag, 0)
	// The guest's kernel checked the mode when the file was opened there, and a
	// program may well write to a file that it made read-only, as git does.
	if mode := uint32(st.Mode) & 0o7777; errors.Is(err, unix.EACCES) && flag != unix.O_RDONLY && p.chmod(mode|0o600) == nil {
		fd, err = p.open(flag, 0)
		_ = p.chmod(mode)
	}
	if err != nil {
		return nil, err
	}
	if err := unix.Fstat(fd, &st); err != nil || !fileMode(&st).IsRegular() {
		return nil, errors.Join(unix.EINVAL, unix.Close(fd))
	}
	// A blocking descriptor keeps os.NewFile from offering it to the poller.
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, 0)
	return os.NewFile(uintptr(fd), p.name), nil
}

func (p place) readlink() (string, error) {
	buf := make([]byte, fsproto.MaxPath+1)
	n, err := unix.Readlinkat(p.dir, p.name, buf)
	if err != nil {
		return "", err
	}
	return string(buf[:n]), nil
}

func (p place) sync() error {
	st, err := p.stat()
	if mode := fileMode(&st); err != nil || !mode.IsRegular() && !mode.IsDir() {
		return err
	}
	fd, err := p.open(unix.O_RDONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(retry(func() error { return unix.Fsync(fd) }), unix.Close(fd))
}

// A blueprint describes a file to make.
type blueprint struct {
	kind   fs.FileMode // the type; anything but a folder or symlink becomes a regular file
	perm   uint32
	target string // of a symlink
	// A regular file has data, or what content reads, and those of a request's times that it selects.
	data    []byte
	content io.Reader
	times   *fsproto.Request
}

// make creates a file where there is none, with a mode that our umask has no say in.
func (p place) make(b blueprint) error {
	switch b.kind {
	case fs.ModeSymlink:
		return unix.Symlinkat(b.target, p.dir, p.name)
	case fs.ModeDir:
		if err := unix.Mkdirat(p.dir, p.name, b.perm&0o777); err != nil {
			return err
		}
		if st, err := p.stat(); err == nil && uint32(st.Mode)&0o1777 != b.perm&0o1777 {
			_ = p.chmod(b.perm | uint32(st.Mode)&unix.S_ISGID) // some file systems have no modes
		}
		return nil
	}
	fd, err := p.open(unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, b.perm&0o777)
	if err != nil {
		return err
	}
	_ = unix.Fchmod(fd, b.perm&0o777)
	if err = b.fill(fd); err == nil && b.times != nil && b.times.Flags&(fsproto.FlagAtime|fsproto.FlagMtime) != 0 {
		var made unix.Stat_t // the time that is not selected is now
		made.Atim = unix.NsecToTimespec(fileClock())
		made.Mtim = made.Atim
		err = p.setTimes(requestedTimes(b.times, &made))
	}
	if err != nil {
		_ = p.remove(false)
	}
	return err
}

// fill writes a new file's content, and closes it.
func (b blueprint) fill(fd int) (err error) {
	if b.content == nil {
		for rest := b.data; len(rest) > 0 && err == nil; {
			err = retry(func() error {
				n, err := unix.Write(fd, rest)
				rest = rest[max(n, 0):]
				return err
			})
		}
		return errors.Join(err, unix.Close(fd))
	}
	file := os.NewFile(uintptr(fd), "new")
	if whole, ok := b.content.(*os.File); ok {
		err = nofollow.Copy(file, whole) // which keeps holes
	} else {
		_, err = io.Copy(file, b.content)
	}
	return errors.Join(err, file.Close())
}

// copyTo makes a file like this one, times included, with at most limit bytes of
// its content. A folder is copied without its entries.
func (p place) copyTo(to place, limit int64) error {
	st, err := p.stat()
	if err != nil {
		return err
	}
	b := blueprint{kind: fileMode(&st).Type(), perm: uint32(st.Mode) & 0o7777}
	switch {
	case b.kind == fs.ModeSymlink:
		if b.target, err = p.readlink(); err != nil {
			return err
		}
	case b.kind.IsRegular() && limit > 0:
		file, err := p.openFile(unix.O_RDONLY)
		if err != nil {
			return err
		}
		defer file.Close()
		if b.content = file; limit < st.Size {
			b.content = io.LimitReader(file, limit)
		}
	}
	if err := to.make(b); err != nil {
		return err
	}
	return to.setTimes(st.Atim.Nano(), st.Mtim.Nano())
}

func (p place) setTimes(atime, mtime int64) error {
	times := []unix.Timespec{unix.NsecToTimespec(atime), unix.NsecToTimespec(mtime)}
	return unix.UtimesNanoAt(p.dir, p.name, times, unix.AT_SYMLINK_NOFOLLOW)
}

func (p place) remove(dir bool) error {
	if dir {
		return unix.Unlinkat(p.dir, p.name, unix.AT_REMOVEDIR)
	}
	return unix.Unlinkat(p.dir, p.name, 0)
}

func (p place) renameTo(to place) error { return unix.Renameat(p.dir, p.name, to.dir, to.name) }

func (p place) linkTo(to place) error { return unix.Linkat(p.dir, p.name, to.dir, to.name, 0) }

func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// fileMode is the mode that os.Lstat would give.
func fileMode(st *unix.Stat_t) fs.FileMode {
	mode := fs.FileMode(st.Mode&0o777) | kindOf(uint32(st.Mode))
	for _, bit := range [...]struct {
		unix uint32
		mode fs.FileMode
	}{{unix.S_ISUID, fs.ModeSetuid}, {unix.S_ISGID, fs.ModeSetgid}, {unix.S_ISVTX, fs.ModeSticky}} {
		if uint32(st.Mode)&bit.unix != 0 {
			mode |= bit.mode
		}
	}
	return mode
}

// kindOf returns the type in a Unix mode.
func kindOf(mode uint32) fs.FileMode {
	switch mode & unix.S_IFMT {
	case unix.S_IFREG:
		return 0
	case unix.S_IFDIR:
		return fs.ModeDir
	case unix.S_IFLNK:
		return fs.ModeSymlink
	case unix.S_IFIFO:
		return fs.ModeNamedPipe
	case unix.S_IFSOCK:
		return fs.ModeSocket
	case unix.S_IFCHR:
		return fs.ModeDevice | fs.ModeCharDevice
	}
	return fs.ModeDevice
}

// attrOf converts a stat whose fields differ in size from one system to the next.
func attrOf(st *unix.Stat_t) fsproto.Attr {
	return fsproto.Attr{
		Ino: st.Ino, Size: st.Size, Blocks: st.Blocks, Mode: uint32(st.Mode), Nlink: uint32(st.Nlink),
		Atime: nanos(st.Atim), Mtime: nanos(st.Mtim), Ctime: nanos(st.Ctim),
	}
}

// nanos clamps a time to the years, 1678 to 2262, that nanoseconds can count.
func nanos(t unix.Timespec) int64 {
	const limit = int64(1<<63-1)/int64(time.Second) - 1
	return min(max(t.Sec, -limit), limit)*int64(time.Second) + t.Nsec
}

func deviceOf(st *unix.Stat_t) uint64 { return uint64(st.Dev) }

func sameFile(a, b *unix.Stat_t) bool { return a.Dev == b.Dev && a.Ino == b.Ino }
