package nofollow

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const errNoAttr = unix.ENODATA

func isACL(name string) bool { return strings.HasPrefix(name, "system.") }

// isLabel reports whether the system gives each new file such an attribute.
func isLabel(name string) bool {
	return strings.HasPrefix(name, "security.") && name != "security.capability" || name == "system.nfs4_acl"
}

// An attrFile is a path through /proc, since no call takes a folder and a name before Linux 6.13.
// Its last element is not followed.
type attrFile string

func withAttrs(dir int, base string, do func(attrFile) error) error {
	if base == "." {
		base = "" // which needs no right to search the folder
	}
	return do(attrFile("/proc/self/fd/" + strconv.Itoa(dir) + "/" + base))
}

func (f attrFile) names() ([]string, error) {
	return listed(func(b []byte) (int, error) { return unix.Llistxattr(string(f), b) })
}

func (f attrFile) get(name string) ([]byte, error) {
	return sized(func(b []byte) (int, error) { return unix.Lgetxattr(string(f), name, b) })
}

func (f attrFile) set(name string, value []byte) error {
	return unix.Lsetxattr(string(f), name, value, 0)
}

func (f attrFile) remove(name string) error { return unix.Lremovexattr(string(f), name) }
