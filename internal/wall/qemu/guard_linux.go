package qemu

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// balloon has the guest report the pages that it frees, which QEMU gives back to the host.
// Without page poison, the guest does not expect them to come back as zeros.
var balloon = []string{"-device", "virtio-balloon-device,free-page-reporting=on,page-poison=off"}

// unmerged keeps the kernel from merging equal pages, by which one guest could learn what another holds. The
// memory's backend takes this setting from the machine; its own, merge, would not cover memory that has no file.
var unmerged = []string{"-machine", "mem-merge=off"}

// The kernel's seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd.
type (
	systemCall struct {
		id           uint64
		thread, _    uint32
		number, arch uint32
		_            uint64
		args         [6]uint64
	}
	verdict struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
	loan struct {
		id                     uint64
		_, file, _, flagsThere uint32
	}
)

// Shares reports whether QEMU can be given a Config.BaseRAM that it cannot write, and whether its View can be read.
var Shares = sync.OnceValue(func() bool { return mayView() && canLend() })

// canLend reports whether a filter can answer a call with a file, which needs Linux 5.9 and no other listener above this process.
func canLend() bool {
	can := make(chan bool)
	go func() {
		runtime.LockOSThread() // so the thread ends here, and its filter with it
		listener, err := filter(unix.SECCOMP_RET_USER_NOTIF, unix.SECCOMP_RET_ALLOW, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
		if err == nil {
			_, err = control(listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&loan{file: uint32(listener)}))
			_ = unix.Close(listener)
		}
		can <- errors.Is(err, unix.ENOENT) // there is no such call
	}()
	return <-can
}

// guard puts the filters on the calling thread, for QEMU to inherit.
func (c Config) guard() error {
	if err := refuseTruncation(); err != nil {
		return fmt.Errorf("cannot keep QEMU from emptying files: %w", err)
	}
	return c.guardBase()
}

// guardBase protects a memory file that is mapped privately, and shared with other machines.
// It puts a seccomp filter on the calling thread, which QEMU is to inherit, and which brings two calls here.
//
// QEMU opens the file for writing even to map it privately. It is handed one that can only be read.
//
// To give back a page, QEMU first punches a hole in the file, whoever else maps it, and only
// if that succeeds drops its private copy. Such a hole is said to be made, and is not.
func (c Config) guardBase() error {
	if c.BaseRAM == nil {
		return nil
	}
	own, err := filepath.EvalSymlinks(filepath.Dir(c.Disks[len(c.Disks)-1]))
	if err != nil {
		return err
	}
	opens := uint32(unix.SECCOMP_RET_ALLOW)
	if Shares() {
		opens = unix.SECCOMP_RET_USER_NOTIF
	}
	listener, err := filter(unix.SECCOMP_RET_USER_NOTIF, opens, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	if err == nil {
		go judge(listener, c.BaseRAM, own)
	} else if _, err = filter(unix.SECCOMP_RET_ERRNO|uint32(unix.EOPNOTSUPP), unix.SECCOMP_RET_ALLOW, 0); err != nil { // then nothing is given back
		return fmt.Errorf("cannot protect the template's memory: %w", err)
	}
	return nil
}

// filter gives one action to this thread's hole punching, and one to its opening of a memory file.
// That is known by its flags, a bare O_RDWR: QEMU opens all else with O_CLOEXEC.
func filter(holes, opens uint32, flags uintptr) (int, error) {
	const largeFile = 0o500000 // O_LARGEFILE on amd64 and arm64, which musl adds
	program := []unix.SockFilter{
		{Code: load, K: number},
		{Code: equal, K: unix.SYS_FALLOCATE, Jf: 3},
		{Code: load, K: second},
		{Code: has, K: unix.FALLOC_FL_PUNCH_HOLE, Jf: 9},
		{Code: end, K: holes},
		{Code: equal, K: unix.SYS_OPENAT, Jf: 2},
		{Code: load, K: third},
		{Code: skip, K: 2},
		{Code: equal, K: oldOpen(), Jf: 4},
		{Code: load, K: second},
		{Code: mask, K: ^uint32(largeFile)},
		{Code: equal, K: unix.O_RDWR, Jf: 1},
		{Code: end, K: opens},
		{Code: end, K: unix.SECCOMP_RET_ALLOW},
	}
	return install(program, flags)
}

func control(listener int, request uintptr, argument unsafe.Pointer) (int64, error) {
	for {
		if result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), request, uintptr(argument)); errno == 0 {
			return int64(result), nil
		} else if errno != unix.EINTR {
			return 0, errno
		}
	}
}

// judge answers the filter's calls until QEMU has ended. It lets holes be made only in the folder own. If this process dies, they all fail.
func judge(listener int, base *os.File, own string) {
	defer unix.Close(listener)
	identity, _ := base.Stat()
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		var call systemCall
		if _, err := control(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call)); err != nil {
			continue
		}
		refusal := verdict{id: call.id, errno: -int32(unix.EOPNOTSUPP)}
		answer, file := refusal, fmt.Sprintf("/proc/%d/fd/%d", call.thread, call.args[0])
		if call.number != unix.SYS_FALLOCATE {
			answer = lend(listener, base, refusal)
		} else if info, err := os.Stat(file); err == nil && os.SameFile(info, identity) {
			answer.errno = 0
		} else if path, _ := os.Readlink(file); err == nil && filepath.Dir(path) == own {
			answer = verdict{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		}
		if _, err := control(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer)); err != nil { // before Linux 5.5 a call cannot go on
			_, _ = control(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&refusal))
		}
	}
}

// lend gives QEMU the file, and returns the answer that names it there, or else the refusal.
func lend(listener int, file *os.File, refusal verdict) verdict {
	answer := refusal
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // during which its number cannot come to mean another file
			if there, err := control(listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&loan{id: refusal.id, file: uint32(fd), flagsThere: unix.O_CLOEXEC})); err == nil {
				answer = verdict{id: refusal.id, value: there}
			}
		})
	}
	return answer
}
