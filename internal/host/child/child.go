// Package child starts processes that must not outlive their parent.
package child

import (
	"fmt"
	"net"
	"os"
	"syscall"

	"github.com/jetable/jetable/internal/host/socket"
)

// SocketPair returns a connection, and its other end for a child to inherit.
func SocketPair() (*net.UnixConn, *os.File, error) {
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs := os.NewFile(uintptr(fds[1]), "socket")
	ours, err := Inherited(fds[0])
	if err != nil {
		_ = theirs.Close()
		return nil, nil, err
	}
	socket.Widen(ours)
	socket.Widen(theirs)
	return ours, theirs, nil
}

// Inherited takes over the unix socket with this descriptor.
func Inherited(fd int) (*net.UnixConn, error) {
	f := os.NewFile(uintptr(fd), "socket")
	defer f.Close()
	conn, err := net.FileConn(f)
	if err != nil {
		return nil, err
	}
	unix, ok := conn.(*net.UnixConn)
	if !ok {
		_ = conn.Close()
		return nil, fmt.Errorf("descriptor %d is not a unix socket", fd)
	}
	return unix, nil
}
