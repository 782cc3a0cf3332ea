package fsproto

import (
	"errors"
	"syscall"
)

// Errno is an error number as Linux counts them, whatever the host is.
type Errno uint16

// The errors that the protocol itself gives a meaning.
const (
	EIO          Errno = 5
	EAGAIN       Errno = 11 // only for a request with FlagPatient
	EINVAL       Errno = 22
	ENAMETOOLONG Errno = 36
)

var errnos = [...]syscall.Errno{
	1: syscall.EPERM, 2: syscall.ENOENT, EIO: syscall.EIO, 12: syscall.ENOMEM, 13: syscall.EACCES,
	16: syscall.EBUSY, 17: syscall.EEXIST, 18: syscall.EXDEV, 20: syscall.ENOTDIR, 21: syscall.EISDIR,
	EINVAL: syscall.EINVAL, 23: syscall.ENFILE, 24: syscall.EMFILE, 26: syscall.ETXTBSY, 27: syscall.EFBIG,
	28: syscall.ENOSPC, 30: syscall.EROFS, 31: syscall.EMLINK, ENAMETOOLONG: syscall.ENAMETOOLONG,
	39: syscall.ENOTEMPTY, 40: syscall.ELOOP, 84: syscall.EILSEQ, 95: syscall.ENOTSUP,
	116: syscall.ESTALE, 122: syscall.EDQUOT,
}

// ErrnoOf returns the number to send for err: 0 for nil, and EIO when none fits.
func ErrnoOf(err error) Errno {
	if err == nil {
		return 0
	}
	if e, ok := errors.AsType[Errno](err); ok {
		return e
	}
	if local, ok := errors.AsType[syscall.Errno](err); ok && local != 0 {
		for e, candidate := range errnos {
			if candidate == local {
				return Errno(e)
			}
		}
	}
	return EIO
}

// Unwrap returns the error as this system counts it.
func (e Errno) Unwrap() error {
	if int(e) < len(errnos) && errnos[e] != 0 {
		return errnos[e]
	}
	return syscall.EIO
}

func (e Errno) Error() string { return e.Unwrap().Error() }
