package nofollow

import "golang.org/x/sys/unix"

// identify believes only Apple's own file systems, which do not use an inode
// number again. Their time of birth is no help, since an earlier modification time moves it.
func identify(dir int) Identity {
	var system unix.Statfs_t
	var st unix.Stat_t
	if unix.Fstatfs(dir, &system) != nil || unix.Fstat(dir, &st) != nil {
		return Identity{}
	}
	if name := unix.ByteSliceToString(system.Fstypename[:]); name != "apfs" && name != "hfs" {
		return Identity{}
	}
	return Identity{Inode: st.Ino}
}
