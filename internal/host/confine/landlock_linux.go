package confine

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	read    = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	execute = read | unix.LANDLOCK_ACCESS_FS_EXECUTE
	write   = (1<<16 - 1) &^ (unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK)
	// ofFiles are the rights that make sense for what is not a folder.
	ofFiles = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
)

var version = sync.OnceValue(func() int {
	v, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(v)
})

// Available reports whether Call confines anything here. Landlock's first
// version, before Linux 5.19, forbids moving a file to another folder, and is of no use.
func Available() bool { return version() >= 2 }

// rightSet is the kernel's landlock_ruleset_attr, as far as it is used here.
type rightSet struct{ files, network, scopes uint64 }

// handled returns every right that this version of Landlock can withhold.
func handled(version int) rightSet {
	rights := rightSet{files: 1<<14 - 1}
	for since, more := range map[int]rightSet{
		3:  {files: 1 << 14},  // truncating
		4:  {network: 3},      // TCP
		5:  {files: 1 << 15},  // devices' ioctls
		6:  {scopes: 3},       // abstract sockets, and signals to other processes
		9:  {files: 1 << 16},  // unix sockets
		10: {network: 3 << 2}, // UDP
	} {
		if version >= since {
			rights.files |= more.files
			rights.network |= more.network
			rights.scopes |= more.scopes
		}
	}
	return rights
}

// restrictThread keeps the calling goroutine on its thread for good, and confines that thread.
func restrictThread(rules Rules) error {
	runtime.LockOSThread()
	if !Available() {
		return nil
	}
	rights := handled(version())
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&rights)), unsafe.Sizeof(rights), 0)
	if errno != 0 {
		return fmt.Errorf("cannot set up Landlock: %w", errno)
	}
	defer unix.Close(int(ruleset))
	for access, paths := range map[uint64][]string{read: rules.Read, write: rules.Write, execute: rules.Execute} {
		for _, path := range paths {
			if err := allow(ruleset, path, access&rights.files); err != nil {
				return fmt.Errorf("cannot set up Landlock for %s: %w", path, err)
			}
		}
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot set up Landlock: %w", err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return fmt.Errorf("cannot turn Landlock on: %w", errno)
	}
	return nil
}

func allow(ruleset uintptr, path string, access uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var info unix.Stat_t
	if err := unix.Fstat(fd, &info); err != nil {
		return err
	}
	if info.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= ofFiles
	}
	rule := struct { // landlock_path_beneath_attr
		access uint64
		parent int32
	}{access, int32(fd)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
