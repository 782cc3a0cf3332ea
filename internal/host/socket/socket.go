// Package socket makes unix sockets that work alike on every system: at a path
// of any length, and with room for whole frames.
package socket

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// Listen listens at path. Closing leaves the socket's file.
func Listen(path string) (*net.UnixListener, error) {
	return at(path, func(address *net.UnixAddr) (*net.UnixListener, error) {
		listener, err := net.ListenUnix("unix", address)
		if err == nil {
			listener.SetUnlinkOnClose(false) // its address may no longer be its path
			Widen(listener)                  // on macOS, what it accepts inherits that
		}
		return listener, err
	})
}

// Dial connects to the socket at path.
func Dial(path string) (*net.UnixConn, error) {
	return at(path, func(address *net.UnixAddr) (*net.UnixConn, error) {
		conn, err := net.DialUnix("unix", nil, address)
		if err == nil {
			Widen(conn)
		}
		return conn, err
	})
}

// longestAddress is that of macOS. Linux allows four bytes more.
const longestAddress = 103

// at gives use an address that leads to path while it runs.
func at[T any](path string, use func(*net.UnixAddr) (T, error)) (result T, err error) {
	if len(path) > longestAddress {
		shorten := byLink
		if runtime.GOOS == "linux" {
			shorten = byDescriptor
		}
		dir, done, err := shorten(filepath.Dir(path))
		if err != nil {
			return result, err
		}
		defer done()
		path = filepath.Join(dir, filepath.Base(path))
	}
	return use(&net.UnixAddr{Net: "unix", Name: path})
}

func byDescriptor(dir string) (short string, done func(), err error) {
	f, err := os.Open(dir)
	if err != nil {
		return "", nil, err
	}
	return fmt.Sprintf("/proc/self/fd/%d", f.Fd()), func() { _ = f.Close() }, nil
}

// byLink works in a folder that only the user can enter. It ignores TMPDIR, which may be long itself.
func byLink(dir string) (short string, done func(), err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return "", nil, err
	}
	private, err := os.MkdirTemp("/tmp", "jetable-")
	if err != nil {
		return "", nil, err
	}
	short, done = filepath.Join(private, "d"), func() { _ = os.RemoveAll(private) }
	if err := os.Symlink(dir, short); err != nil {
		done()
		return "", nil, err
	}
	return short, done, nil
}

// Widen enlarges buffers that would not hold two frames of 64 KiB. Those of macOS have 8 KiB.
// A socket that cannot be widened is only slower.
func Widen(s syscall.Conn) {
	const least, wanted = 128 << 10, 512 << 10
	raw, err := s.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		for _, option := range []int{syscall.SO_SNDBUF, syscall.SO_RCVBUF} {
			if size, err := syscall.GetsockoptInt(int(fd), syscall.SOL_SOCKET, option); err == nil && size < least {
				_ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, option, wanted)
			}
		}
	})
}
