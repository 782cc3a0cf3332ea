package nofollow

// An Identity tells a folder from another that was made at the same path. It
// outlasts a rename, a remount and a reboot, and so has no device number. A
// field is zero where the file system has no such value that lasts.
type Identity struct {
	Inode uint64 `json:"inode,omitempty"`
	// Born, in nanoseconds, and Generation tell apart the uses of one inode.
	Born       int64  `json:"born,omitempty"`
	Generation uint32 `json:"generation,omitempty"`
}

// Identity returns the folder's own.
func (f *Folder) Identity() Identity { return identify(f.fd) }

// Same reports false only if a and b are known to be two folders.
func (a Identity) Same(b Identity) bool {
	return agree(a.Inode, b.Inode) && agree(a.Born, b.Born) && agree(a.Generation, b.Generation)
}

// Distinct reports whether it tells enough to find the folder by, among others.
func (a Identity) Distinct() bool { return a.Inode != 0 && (a.Born != 0 || a.Generation != 0) }

func agree[T uint64 | int64 | uint32](a, b T) bool { return a == b || a == 0 || b == 0 }
