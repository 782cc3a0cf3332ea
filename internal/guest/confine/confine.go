//go:build linux

// Package confine takes every privilege from the guest's processes, where they
// run on the host's kernel. That happens before anything of the user's or the
// agent's has run, and the kernel lets nothing undo it.
package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const variable = "JETABLE_CONFINE"

// Children has later copies of this program confine themselves in IfAsked.
func Children(uid, gid int) error { return os.Setenv(variable, fmt.Sprint(uid, gid)) }

// IfAsked confines this process, if its parent called Children.
func IfAsked() error {
	var uid, gid int
	if _, err := fmt.Sscan(os.Getenv(variable), &uid, &gid); err != nil {
		return nil
	}
	return Self(uid, gid)
}

// Self makes this process the given user, with no capability, no way to gain
// one, and fewer system calls. Its children cannot trace it or take its descriptors.
func Self(uid, gid int) error {
	if os.Getuid() != uid {
		if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(gid), syscall.Setuid(uid)); err != nil {
			return fmt.Errorf("cannot become user %d: %w", uid, err)
		}
	}
	header, none := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if _, _, errno := syscall.AllThreadsSyscall(unix.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&none)), 0); errno != 0 {
		return fmt.Errorf("cannot give up capabilities: %w", errno)
	}
	return restrict(filter())
}

// ToDescriptors leaves this process its memory and the descriptors that it has, and nothing else of the host.
func ToDescriptors() error { return restrict(readerFilter(uint32(os.Getpid()))) }

func restrict(calls program) error {
	runtime.LockOSThread() // the filter takes no_new_privs from this thread to the others
	defer runtime.UnlockOSThread()
	err := errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), install(unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, calls))
	if err != nil {
		return fmt.Errorf("cannot filter system calls: %w", err)
	}
	return nil
}

func install(flags uintptr, program []unix.SockFilter) error {
	whole := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	thread, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_TSYNC|flags, uintptr(unsafe.Pointer(&whole)))
	if errno != 0 {
		return errno
	}
	if thread != 0 {
		return fmt.Errorf("thread %d has another filter", thread)
	}
	return nil
}

// CheckLimits fails unless the control group at dir limits memory, processors
// and processes. An engine that cannot set a limit may only warn, and go on.
func CheckLimits(dir string) error {
	for _, limit := range [][]string{
		{"memory", "memory.max", "memory/memory.limit_in_bytes"},
		{"processors", "cpu.max", "cpu/cpu.cfs_quota_us"},
		{"processes", "pids.max", "pids/pids.max"},
	} {
		if !limits(filepath.Join(dir, limit[1])) && !limits(filepath.Join(dir, limit[2])) {
			return fmt.Errorf("the engine did not limit the container's %s; without root it needs cgroup v2, "+
				"and `Delegate=cpu memory pids` for systemd's user@.service", limit[0])
		}
	}
	return nil
}

func limits(path string) bool {
	text, _ := os.ReadFile(path)
	word, _, _ := strings.Cut(strings.TrimSpace(string(text)), " ")
	n, err := strconv.ParseInt(word, 10, 64)
	return err == nil && n > 0 && n < 1<<62
}
