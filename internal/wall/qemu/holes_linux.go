package qemu

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"
)

// balloon has the guest report the pages that it frees, which QEMU gives back to the host.
// Without page poison, the guest does not expect them to come back as zeros.
var balloon = []string{"-device", "virtio-balloon-device,free-page-reporting=on,page-poison=off"}

// The kernel's seccomp_notif and seccomp_notif_resp.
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
)

// guardRAM protects a memory file that is mapped privately, and shared with other machines.
//
// To give back a page, QEMU first punches a hole in the file, whoever else maps
// it, and only if that succeeds drops its private copy. So a seccomp filter on
// the calling thread, which QEMU is to inherit, brings each hole here. One in
// the memory file is said to be made, and is not.
func (c Config) guardRAM() error {
	if !c.borrowsRAM() {
		return nil
	}
	ram, err := os.Stat(c.RAM)
	if err != nil {
		return err
	}
	own, err := filepath.EvalSymlinks(filepath.Dir(c.Disks[len(c.Disks)-1]))
	if err != nil {
		return err
	}
	listener, err := filterHoles(unix.SECCOMP_RET_USER_NOTIF, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	if err == nil {
		go judgeHoles(listener, ram, own)
	} else if _, err = filterHoles(unix.SECCOMP_RET_ERRNO|uint32(unix.EOPNOTSUPP), 0); err != nil { // then nothing is given back
		return fmt.Errorf("cannot protect the template's memory: %w", err)
	}
	return nil
}

// filterHoles gives this thread's hole punching the action.
func filterHoles(action uint32, flags uintptr) (int, error) {
	const number, secondArgument = 0, 24 // in seccomp_data, on a little-endian machine
	program := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: number},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_FALLOCATE, Jf: 3},
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: secondArgument},
		{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: unix.FALLOC_FL_PUNCH_HOLE, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: action},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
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

// judgeHoles lets holes be made only in the folder own, until QEMU has ended. If this process dies, they all fail.
func judgeHoles(listener int, ram os.FileInfo, own string) {
	defer unix.Close(listener)
	ioctl := func(request uintptr, argument unsafe.Pointer) bool {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), request, uintptr(argument))
		return errno == 0
	}
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		var call systemCall
		if !ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call)) {
			continue
		}
		refusal := verdict{id: call.id, errno: -int32(unix.EOPNOTSUPP)}
		answer, file := refusal, fmt.Sprintf("/proc/%d/fd/%d", call.thread, call.args[0])
		if info, err := os.Stat(file); err == nil && os.SameFile(info, ram) {
			answer.errno = 0
		} else if path, _ := os.Readlink(file); err == nil && filepath.Dir(path) == own {
			answer = verdict{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		}
		if !ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer)) { // before Linux 5.5 a call cannot go on
			ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&refusal))
		}
	}
}
