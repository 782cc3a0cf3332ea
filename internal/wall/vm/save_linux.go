package vm

import (
	"net"
	"os"

	"github.com/jetable/jetable/internal/host/nofollow"
	"golang.org/x/sys/unix"
)

// namelessFile returns a file that is a copy of from, or empty if that is nil.
func namelessFile(_ string, from *os.File) (*os.File, error) {
	fd, err := unix.MemfdCreate("jetable-memory", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	f := os.NewFile(uintptr(fd), "memory")
	if from != nil {
		err = nofollow.Copy(f, from)
	}
	return f, err
}

// drained reports whether the other end has read all that was written to conn.
func drained(conn *net.UnixConn) bool {
	unread := 0
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { unread, _ = unix.IoctlGetInt(int(fd), unix.SIOCOUTQ) })
	}
	return unread == 0
}
