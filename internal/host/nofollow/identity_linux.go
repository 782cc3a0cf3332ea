package nofollow

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	zfsMagic = 0x2fc12fc1
	// getVersion is FS_IOC_GETVERSION, on amd64 and arm64.
	getVersion = 0x80087601
)

// identify believes only the file systems that are known to keep these values.
// Others make up inode numbers, and overlayfs gives a folder a new birth when it is first written.
func identify(dir int) (id Identity) {
	var system unix.Statfs_t
	var st unix.Statx_t
	if unix.Fstatfs(dir, &system) != nil || unix.Statx(dir, "", unix.AT_EMPTY_PATH, unix.STATX_INO|unix.STATX_BTIME, &st) != nil {
		return id
	}
	switch system.Type {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.BCACHEFS_SUPER_MAGIC, unix.TMPFS_MAGIC, zfsMagic:
	default:
		return id
	}
	if id.Inode = st.Ino; st.Mask&unix.STATX_BTIME != 0 {
		id.Born = time.Unix(st.Btime.Sec, int64(st.Btime.Nsec)).UnixNano()
	}
	// The time is only as fine as the kernel's tick.
	if fd, err := unix.Openat(dir, ".", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err == nil {
		defer unix.Close(fd)
		if generation, err := unix.IoctlGetInt(fd, getVersion); err == nil {
			id.Generation = uint32(generation)
		}
	}
	return id
}
