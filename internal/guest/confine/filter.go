//go:build linux

package confine

import (
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// Offsets in the kernel's seccomp_data. Both of our machines are little-endian.
const (
	atNumber = 0
	atArch   = 4
	atArgs   = 16
)

const (
	allow  = unix.SECCOMP_RET_ALLOW
	refuse = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	// With no error, the call returns 0.
	succeed = unix.SECCOMP_RET_ERRNO
	// Programs that are told a call does not exist use an older one.
	absent = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
)

// refused are calls that reach what no namespace parts from the host, or that
// open much of the kernel to attack and that a build has no use for.
var refused = []uint32{
	unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_KEYCTL, unix.SYS_SYSLOG,
	unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_FANOTIFY_INIT,
	unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT, unix.SYS_MOUNT_SETATTR,
	unix.SYS_FSOPEN, unix.SYS_FSCONFIG, unix.SYS_FSMOUNT, unix.SYS_FSPICK, unix.SYS_SETNS, unix.SYS_QUOTACTL,
	unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE, unix.SYS_KEXEC_LOAD, unix.SYS_KEXEC_FILE_LOAD,
}

// opaque are calls whose arguments a filter cannot see.
var opaque = []uint32{unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER}

type program = []unix.SockFilter

func load(offset uint32) program {
	return program{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

func answer(verdict uint32) program { return program{{Code: unix.BPF_RET | unix.BPF_K, K: verdict}} }

// when runs then, which must answer, if the loaded word passes the test against any of the values.
func when(test uint16, values []uint32, then ...program) (p program) {
	for i, value := range values {
		p = append(p, unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: uint8(len(values) - 1 - i)})
	}
	body := slices.Concat(then...)
	p[len(p)-1].Jf = uint8(len(body))
	return append(p, body...)
}

func nativeArch() uint32 {
	if runtime.GOARCH == "arm64" {
		return unix.AUDIT_ARCH_AARCH64
	}
	return unix.AUDIT_ARCH_X86_64
}

const equals, hasBits = unix.BPF_JEQ, unix.BPF_JSET

// native refuses the calls of other architectures, whose numbers differ.
func native(rules ...program) program {
	const x32 = 0x40000000
	body := slices.Concat(load(atNumber), when(hasBits, []uint32{x32}, answer(absent)), slices.Concat(rules...))
	return slices.Concat(load(atArch), when(equals, []uint32{nativeArch()}, body), answer(absent))
}

// readerFilter allows what Go's runtime needs in the process with this id, and reading and writing.
func readerFilter(pid uint32) program {
	return native(
		when(equals, []uint32{
			unix.SYS_READ, unix.SYS_PREAD64, unix.SYS_WRITE, unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MADVISE, unix.SYS_FUTEX,
			unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_SIGALTSTACK, unix.SYS_RESTART_SYSCALL,
			unix.SYS_NANOSLEEP, unix.SYS_CLOCK_GETTIME, unix.SYS_SCHED_YIELD, unix.SYS_SCHED_GETAFFINITY, unix.SYS_GETPID, unix.SYS_GETTID,
			unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL, unix.SYS_EPOLL_PWAIT, unix.SYS_EVENTFD2, unix.SYS_EXIT, unix.SYS_EXIT_GROUP,
		}, answer(allow)),
		when(equals, []uint32{unix.SYS_CLONE}, load(atArgs), when(hasBits, []uint32{unix.CLONE_THREAD}, answer(allow)), answer(refuse)),
		when(equals, []uint32{unix.SYS_TGKILL}, load(atArgs), when(equals, []uint32{pid}, answer(allow)), answer(refuse)),
		answer(refuse),
	)
}

// filter is for a sandbox's commands.
func filter() program {
	// Of the families, only these are parted by a network namespace. A vsock would reach a hypervisor.
	families := []uint32{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}
	return native(
		when(equals, refused, answer(refuse)),
		when(equals, opaque, answer(absent)),
		// A new user namespace would give every capability back.
		when(equals, []uint32{unix.SYS_CLONE, unix.SYS_UNSHARE},
			load(atArgs), when(hasBits, []uint32{unix.CLONE_NEWUSER}, answer(refuse)), answer(allow)),
		when(equals, []uint32{unix.SYS_SOCKET, unix.SYS_SOCKETPAIR},
			load(atArgs), when(equals, families, answer(allow)), answer(unix.SECCOMP_RET_ERRNO|uint32(unix.EAFNOSUPPORT))),
		when(equals, []uint32{unix.SYS_IOCTL},
			load(atArgs+8), when(equals, []uint32{unix.TIOCSTI, unix.TIOCLINUX}, answer(refuse)), answer(allow)),
		answer(allow),
	)
}
