package hostmem

import "golang.org/x/sys/unix"

// Read looks at the computer now. macOS makes swap as it needs it, so it has no figure for what is free.
func Read() Memory {
	total, _ := unix.SysctlUint64("hw.memsize")
	return Memory{Total: int64(total)}
}
