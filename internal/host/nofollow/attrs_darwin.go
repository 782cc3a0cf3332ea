package nofollow

import (
	"encoding/binary"
	"errors"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const errNoAttr = unix.ENOATTR

// aclName is where macOS keeps an ACL. It hides that attribute, and gives the
// content, a kauth_filesec, only through getattrlist.
const aclName = "com.apple.system.Security"

// The layout of a kauth_filesec, and of the attrreference that points to one.
const (
	aclMagic      = 0x012cc16d
	aclCountAt    = 36
	aclHeaderSize = 44
	aclMaxSize    = aclHeaderSize + 128*24
	noACL         = 0xffffffff
	referenceSize = 8
)

func isACL(name string) bool { return name == aclName }

// isLabel reports whether the system gives files such an attribute by itself.
func isLabel(name string) bool {
	return name == "com.apple.provenance" || name == "com.apple.macl" || name == "com.apple.rootless"
}

// An attrFile is an open file, folder or symlink.
type attrFile int

func withAttrs(dir int, base string, do func(attrFile) error) error {
	var st unix.Stat_t
	if err := unix.Fstatat(dir, base, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	if info := infoOf(&st); !info.IsFile() && !info.IsDir() && !info.IsSymlink() {
		return nil
	}
	fd, err := unix.Openat(dir, base, unix.O_EVTONLY|unix.O_SYMLINK|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return do(attrFile(fd))
}

func (f attrFile) names() ([]string, error) {
	names, err := listed(func(b []byte) (int, error) { return unix.Flistxattr(int(f), b) })
	if _, aclErr := f.acl(); !errors.Is(aclErr, errNoAttr) {
		names = append(names, aclName)
	}
	return names, err
}

func (f attrFile) get(name string) ([]byte, error) {
	if isACL(name) {
		return f.acl()
	}
	return sized(func(b []byte) (int, error) { return unix.Fgetxattr(int(f), name, b) })
}

func (f attrFile) set(name string, value []byte) error {
	if isACL(name) {
		return f.setACL(value)
	}
	if name == "com.apple.ResourceFork" { // which is otherwise overwritten, and not shortened
		_ = f.remove(name)
	}
	return unix.Fsetxattr(int(f), name, value, 0)
}

func (f attrFile) remove(name string) error {
	if !isACL(name) {
		return unix.Fremovexattr(int(f), name)
	}
	none := make([]byte, aclHeaderSize)
	binary.NativeEndian.PutUint32(none, aclMagic)
	binary.NativeEndian.PutUint32(none[aclCountAt:], noACL)
	return f.setACL(none)
}

func (f attrFile) acl() ([]byte, error) {
	reply := make([]byte, 4+referenceSize+aclMaxSize) // it starts with its length
	if err := f.security(unix.SYS_FGETATTRLIST, reply); errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EINVAL) {
		return nil, errNoAttr
	} else if err != nil {
		return nil, err
	}
	start, size := 4+int(binary.NativeEndian.Uint32(reply[4:])), int(binary.NativeEndian.Uint32(reply[8:]))
	if size < aclHeaderSize || start+size > len(reply) || binary.NativeEndian.Uint32(reply[start+aclCountAt:]) == noACL {
		return nil, errNoAttr
	}
	return reply[start : start+size], nil
}

func (f attrFile) setACL(acl []byte) error {
	request := binary.NativeEndian.AppendUint32(nil, referenceSize)
	request = binary.NativeEndian.AppendUint32(request, uint32(len(acl)))
	return f.security(unix.SYS_FSETATTRLIST, append(request, acl...))
}

// security calls fgetattrlist or fsetattrlist, for which Go has no wrappers.
func (f attrFile) security(call uintptr, buffer []byte) error {
	list := unix.Attrlist{Bitmapcount: unix.ATTR_BIT_MAP_COUNT, Commonattr: unix.ATTR_CMN_EXTENDED_SECURITY}
	_, _, errno := syscall.Syscall6(call, uintptr(f), uintptr(unsafe.Pointer(&list)), uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)), 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}
