package nofollow

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Info is what is at a path. The zero Info means that nothing is.
type Info struct {
	Mode    fs.FileMode
	Size    int64
	ModTime time.Time
	// Changed is the inode's change time, which no program can set.
	Changed  time.Time
	ID       ID
	Links    uint64
	UID, GID uint32
	// DiskSize is the space taken, which holes do not add to.
	DiskSize int64
	// Target is where a symlink points.
	Target string
	Exists bool
}

// ID tells one file from another, whatever their names.
type ID struct{ Device, Inode uint64 }

// IsFile reports whether there is a regular file.
func (i Info) IsFile() bool { return i.Exists && i.Mode.IsRegular() }

// IsDir reports whether there is a folder.
func (i Info) IsDir() bool { return i.Mode.IsDir() }

// IsSymlink reports whether there is a symbolic link.
func (i Info) IsSymlink() bool { return i.Mode&fs.ModeSymlink != 0 }

// Same reports whether i and o look like one version of a path. A folder's
// size and time follow its entries, and are not compared.
func (i Info) Same(o Info) bool {
	switch {
	case !i.Exists || !o.Exists:
		return i.Exists == o.Exists
	case i.IsDir():
		return i.Mode == o.Mode
	}
	return i.Mode == o.Mode && i.Size == o.Size && i.ModTime.Equal(o.ModTime)
}

// Stat describes an open file.
func Stat(f *os.File) (Info, error) {
	var st unix.Stat_t
	if err := unix.Fstat(int(f.Fd()), &st); err != nil {
		return Info{}, &fs.PathError{Op: "stat", Path: f.Name(), Err: err}
	}
	return infoOf(&st), nil
}

var fileTypes = map[uint32]fs.FileMode{
	unix.S_IFDIR:  fs.ModeDir,
	unix.S_IFLNK:  fs.ModeSymlink,
	unix.S_IFIFO:  fs.ModeNamedPipe,
	unix.S_IFSOCK: fs.ModeSocket,
	unix.S_IFBLK:  fs.ModeDevice,
	unix.S_IFCHR:  fs.ModeDevice | fs.ModeCharDevice,
}

var specialBits = [...]struct {
	unix uint32
	mode fs.FileMode
}{{unix.S_ISUID, fs.ModeSetuid}, {unix.S_ISGID, fs.ModeSetgid}, {unix.S_ISVTX, fs.ModeSticky}}

//nolint:unconvert // The widths of these fields differ between systems.
func infoOf(st *unix.Stat_t) Info {
	raw := uint32(st.Mode)
	mode := fs.FileMode(raw&0o777) | fileTypes[raw&unix.S_IFMT]
	for _, bit := range specialBits {
		if raw&bit.unix != 0 {
			mode |= bit.mode
		}
	}
	return Info{
		Exists: true, Mode: mode, Size: st.Size, DiskSize: st.Blocks * 512,
		ModTime: time.Unix(st.Mtim.Unix()), Changed: time.Unix(st.Ctim.Unix()),
		ID:    ID{uint64(st.Dev), st.Ino},
		Links: uint64(st.Nlink), UID: st.Uid, GID: st.Gid,
	}
}

// permissions returns the bits of mode that chmod takes.
func permissions(mode fs.FileMode) uint32 {
	raw := uint32(mode.Perm())
	for _, bit := range specialBits {
		if mode&bit.mode != 0 {
			raw |= bit.unix
		}
	}
	return raw
}

// Lstat describes what is at a trusted path.
func Lstat(path string) (Info, error) {
	var st unix.Stat_t
	if err := unix.Lstat(path, &st); err != nil {
		return Info{}, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	info := infoOf(&st)
	if !info.IsSymlink() {
		return info, nil
	}
	var err error
	info.Target, err = os.Readlink(path)
	return info, err
}
