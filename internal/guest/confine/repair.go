//go:build linux

package confine

import "golang.org/x/sys/unix"

// SkipEmptyWrites has every write of no bytes, by this process and all that it
// starts, succeed without reaching the kernel. It is a repair, and no protection.
func SkipEmptyWrites() error {
	const count = atArgs + 2*8
	zero := []uint32{0}
	return install(0, native(
		when(equals, []uint32{unix.SYS_WRITE}, load(count), when(equals, zero, load(count+4), when(equals, zero, answer(succeed)), answer(allow)), answer(allow)),
		answer(allow)))
}

// RefusePositionedOutput has pwritev at the start of standard output or error fail as it does on a terminal. It is a repair too.
func RefusePositionedOutput() error {
	const offset, unseekable = atArgs + 3*8, unix.SECCOMP_RET_ERRNO | uint32(unix.ESPIPE)
	return install(0, native(
		when(equals, []uint32{unix.SYS_PWRITEV},
			load(atArgs), when(equals, []uint32{1, 2}, load(offset), when(equals, []uint32{0}, answer(unseekable)), answer(allow)), answer(allow)),
		answer(allow)))
}
