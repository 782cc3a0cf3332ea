package qemu

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// What a filter is written in. It need not ask for a call's architecture, since QEMU's own filter allows only one.
const (
	number, second, third = 0, 24, 32 // in seccomp_data, on a little-endian machine

	load  = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
	mask  = unix.BPF_ALU | unix.BPF_AND | unix.BPF_K
	equal = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
	has   = unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K
	skip  = unix.BPF_JMP | unix.BPF_JA
	end   = unix.BPF_RET | unix.BPF_K
)

// oldOpen is the number of open, which musl uses where there is one, and elsewhere that of openat.
func oldOpen() uint32 {
	if runtime.GOARCH == "amd64" {
		return 2
	}
	return unix.SYS_OPENAT
}

// install puts a filter on the calling thread, and returns its listener if the flags ask for one.
func install(program []unix.SockFilter, flags uintptr) (int, error) {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&filter)))
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}

// refuseTruncation closes what Landlock leaves open before Linux 6.2: a file that cannot be opened for writing can still be
// emptied by its path, with truncate or by opening it with O_TRUNC in another mode. What openat2 and io_uring are asked is out of a filter's sight.
func refuseTruncation() error {
	_, err := install([]unix.SockFilter{
		{Code: load, K: number},
		{Code: equal, K: unix.SYS_IO_URING_SETUP, Jt: 1},
		{Code: equal, K: unix.SYS_OPENAT2, Jf: 1},
		{Code: end, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: equal, K: unix.SYS_TRUNCATE, Jt: 8},
		{Code: equal, K: unix.SYS_OPENAT, Jf: 2},
		{Code: load, K: third},
		{Code: skip, K: 2},
		{Code: equal, K: oldOpen(), Jf: 5},
		{Code: load, K: second},
		{Code: mask, K: unix.O_TRUNC | unix.O_ACCMODE},
		{Code: equal, K: unix.O_TRUNC | unix.O_RDONLY, Jt: 1},
		{Code: equal, K: unix.O_TRUNC | unix.O_ACCMODE, Jf: 1},
		{Code: end, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: end, K: unix.SECCOMP_RET_ALLOW},
	}, 0)
	return err
}
