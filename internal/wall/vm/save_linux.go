package vm

import (
	"net"
	"os"

	"golang.org/x/sys/unix"
)

func namelessFile(string) (*os.File, error) {
	fd, err := unix.MemfdCreate("jetable-memory", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), "memory"), nil
}

// drained reports whether the other end has read all that was written to conn.
func drained(conn *net.UnixConn) bool {
	unread := 0
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { unread, _ = unix.IoctlGetInt(int(fd), unix.SIOCOUTQ) })
	}
	return unread == 0
}
