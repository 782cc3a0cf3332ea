// Package fsproto is the protocol of the shared folders, and is the same on
// every host system.
//
// The guest sends Requests, and gets their Replies in the same order. The host may
// send other messages at any time, and the order of all messages is the order
// of events. A request names a file by a folder's number and the names that
// lead down from it, so the host remembers nothing that a new host process
// would miss, except the deleted files that the guest still has open.
//
// The host distrusts all that it decodes here. A frame has a size limit, and
// CheckPath admits no name that could lead out of a folder.
package fsproto

import "strings"

// Version changes when a guest of the last one would be misunderstood. Saved machines then have to boot.
const Version = 1

// Limits of the protocol.
const (
	MaxData  = 1 << 20 // bytes in one read or write
	MaxName  = 255
	MaxPath  = 4095
	MaxFrame = MaxData + 1<<17
)

// TraitsFile is at the top of each folder, and guest-only. In it the guest keeps the owners, bits
// and extended attributes that the host must not give effect to.
const TraitsFile = ".jetable-traits"

// Op says what a Request asks for, and which of its fields count.
type Op uint8

// The requests. Those that act on a file take a Path or, for a deleted file, a Handle.
const (
	// OpHello opens a connection. Mode is the Version, and Offset the token of the
	// last OpPause or 0. The reply's Data is a Welcome.
	OpHello Op = iota + 1
	// OpPause asks the host to send nothing more until the next OpHello. The
	// reply's Handle is the token.
	OpPause
	// OpStat asks for attributes.
	OpStat
	// OpList asks for the Listing of a folder, and for about Size further entries
	// from folders below it. The host then reports changes in all that it listed.
	OpList
	// OpUnwatch says that the guest has forgotten a folder's listing. It has no reply.
	OpUnwatch
	// OpRead asks for Size bytes at Offset.
	OpRead
	// OpReadlink asks for a symlink's target.
	OpReadlink
	// OpWrite writes Data at Offset. To holds the file's other names, each ended by a NUL.
	OpWrite
	// OpSetAttr sets what Flags selects of Mode, Size, Atime and Mtime. To is as in OpWrite.
	OpSetAttr
	// OpCreate makes a file of any type in Mode. Data is a symlink's target or a regular
	// file's content, and the latter gets what Flags selects of Atime and Mtime.
	OpCreate
	// OpLink gives the file at Path the further name To.
	OpLink
	// OpRemove deletes a file or, with FlagDir, an empty folder. The reply has a
	// Handle by which a regular file can still be used. Data is as To in OpWrite.
	OpRemove
	// OpRename moves Path to To. The reply's Handle is for the file that it
	// replaced. Data is as To in OpWrite.
	OpRename
	// OpRelease gives back a Handle. It has no reply.
	OpRelease
	// OpSync writes a file or folder to stable storage.
	OpSync
	// OpStatFS asks for a folder's Space, in the reply's Data.
	OpStatFS
)

// Flags of a Request.
const (
	FlagMode uint16 = 1 << iota
	FlagSize
	FlagAtime
	FlagMtime
	FlagAppend    // OpWrite: at the end of the file, wherever that is by now
	FlagDir       // OpRemove
	FlagNoReplace // OpRename
	FlagClosed    // OpRemove: no Handle is wanted
	// FlagUnborn says that the guest has not heard how its OpCreate of Path went. If that failed, so does this.
	FlagUnborn
	// FlagPatient lets the host answer EAGAIN while it saves a large file. The guest asks again after Ready.
	FlagPatient
)

// Now as a Request's Atime or Mtime stands for the host's time, which also stamps writes.
const Now = -1 << 63

// A Request goes from the guest to the host. Paths have slashes between names,
// and "." is the shared folder itself.
type Request struct {
	Op           Op
	Folder       uint16
	Flags        uint16
	Mode         uint32
	Handle       uint64
	Offset, Size int64
	Atime, Mtime int64
	Path, To     string
	Data         []byte
}

// Kind says what a Message is, and which of its fields count.
type Kind uint8

// The messages from the host.
const (
	// Reply answers the request: Errno, or the file's Attr and what the Op promises.
	// After a change of names, Dir and ToDir are the folders that hold Path and To.
	Reply Kind = iota + 1
	// Listing has, in Data, entries of the folder at Path, whose attributes are Attr.
	Listing
	// Change says that the file at Path now has Attr, whose Mode is 0 if the file
	// is gone, and that its folder has Dir.
	Change
	// Ready follows EAGAIN.
	Ready
)

// Flags of a Message.
const (
	// More says that the next Listing continues this one.
	More uint8 = 1 << iota
	// Partial says that the folder has names that it does not list, so the guest
	// must ask about a name before it calls it missing.
	Partial
	// Content says that a Change may have touched the file's data.
	Content
	// Quiet says that a Change is a side effect of the guest's own request.
	Quiet
	_ // guests in saved machines take this one for a promise
	// Roomy says, in the reply to OpCreate or OpWrite, that the disk is far from full.
	Roomy
	// Vacant says of a new folder that nothing but the host's user will put a file in it, at any depth.
	Vacant
)

// A Message goes from the host to the guest.
type Message struct {
	Kind             Kind
	Flags            uint8
	Folder           uint16
	Errno            Errno
	Handle           uint64
	Attr, Dir, ToDir Attr
	Path             string
	Data             []byte
}

// Bits of Attr.Mode, which are those of every Unix, and one of our own.
const (
	TypeMask    = 0o170000
	TypeSocket  = 0o140000
	TypeSymlink = 0o120000
	TypeFile    = 0o100000
	TypeDir     = 0o040000
	TypePipe    = 0o010000
	// GuestOnly marks a folder whose content the guest may keep on its own disk.
	GuestOnly = 1 << 31
)

// Attr is a file's attributes. Times are nanoseconds since 1970.
type Attr struct {
	Ino                 uint64
	Size, Blocks        int64
	Atime, Mtime, Ctime int64
	Mode, Nlink         uint32
}

// Type returns the type bits of the mode, which are 0 for a missing file.
func (a *Attr) Type() uint32 { return a.Mode & TypeMask }

// IsDir reports whether the file is a folder.
func (a *Attr) IsDir() bool { return a.Type() == TypeDir }

// Welcome answers OpHello.
type Welcome struct {
	UID, GID uint32
	// Resumed says that this is the host that paused, and it has forgotten nothing.
	Resumed bool
	Folders []FolderInfo
}

// FolderInfo is what the guest needs to know of a shared folder.
type FolderInfo struct {
	ReadOnly, Uncached bool
	// GuestDisk says that a new folder in it may be marked GuestOnly.
	GuestDisk bool
}

// Space answers OpStatFS.
type Space struct {
	BlockSize               uint32
	Blocks, Free, Available uint64
	Files, FreeFiles        uint64
}

// CheckPath returns an error unless path is "." or plain names joined by slashes.
func CheckPath(path string) error {
	if path == "." {
		return nil
	}
	if len(path) > MaxPath {
		return ENAMETOOLONG
	}
	for name := range strings.SplitSeq(path, "/") {
		if len(name) > MaxName {
			return ENAMETOOLONG
		}
		if name == "" || name == "." || name == ".." || strings.IndexByte(name, 0) >= 0 {
			return EINVAL
		}
	}
	return nil
}

// Join returns the path of a name in a folder.
func Join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

// Split undoes Join.
func Split(path string) (dir, name string) {
	i := strings.LastIndexByte(path, '/')
	if i < 0 {
		return ".", path
	}
	return path[:i], path[i+1:]
}
