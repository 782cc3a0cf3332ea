//go:build linux

package confine

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// verdict runs a filter as the kernel would, so no call is really made.
func verdict(t *testing.T, p program, arch, number uint32, args ...uint32) uint32 {
	var raw []bpf.RawInstruction
	for _, i := range p {
		raw = append(raw, bpf.RawInstruction{Op: i.Code, Jt: i.Jt, Jf: i.Jf, K: i.K})
	}
	instructions, _ := bpf.Disassemble(raw)
	machine, err := bpf.NewVM(instructions)
	if err != nil {
		t.Fatal(err)
	}
	call := make([]byte, 64) // this machine loads big-endian words
	binary.BigEndian.PutUint32(call[atNumber:], number)
	binary.BigEndian.PutUint32(call[atArch:], arch)
	for i, arg := range args {
		binary.BigEndian.PutUint32(call[atArgs+8*i:], arg)
	}
	answer, err := machine.Run(call)
	if err != nil {
		t.Fatal(err)
	}
	return uint32(answer)
}

func TestFilters(t *testing.T) {
	for name, c := range map[string]struct {
		call             []uint32
		commands, reader bool
	}{
		"write":            {[]uint32{unix.SYS_WRITE}, true, true},
		"a thread":         {[]uint32{unix.SYS_CLONE, unix.CLONE_THREAD | unix.CLONE_VM}, true, true},
		"a signal to self": {[]uint32{unix.SYS_TGKILL, 7}, true, true},
		"a signal":         {[]uint32{unix.SYS_TGKILL, 8}, true, false},
		"fork":             {[]uint32{unix.SYS_CLONE, uint32(unix.SIGCHLD)}, true, false},
		"open":             {[]uint32{unix.SYS_OPENAT}, true, false},
		"exec":             {[]uint32{unix.SYS_EXECVE}, true, false},
		"a debugger":       {[]uint32{unix.SYS_PTRACE}, true, false},
		"TCP":              {[]uint32{unix.SYS_SOCKET, unix.AF_INET}, true, false},
		"a terminal's":     {[]uint32{unix.SYS_IOCTL, 0, unix.TCGETS}, true, false},
		"vsock":            {[]uint32{unix.SYS_SOCKET, unix.AF_VSOCK}, false, false},
		"typing":           {[]uint32{unix.SYS_IOCTL, 0, unix.TIOCSTI}, false, false},
		"keys":             {[]uint32{unix.SYS_KEYCTL}, false, false},
		"io_uring":         {[]uint32{unix.SYS_IO_URING_SETUP}, false, false},
		"a user namespace": {[]uint32{unix.SYS_CLONE, unix.CLONE_NEWUSER}, false, false},
		"x32":              {[]uint32{unix.SYS_WRITE | 0x40000000}, false, false},
	} {
		for i, p := range []program{filter(), readerFilter(7)} {
			if allowed := verdict(t, p, nativeArch(), c.call[0], c.call[1:]...) == allow; allowed != []bool{c.commands, c.reader}[i] {
				t.Errorf("%s, in filter %d: allowed is %t", name, i, allowed)
			}
			if verdict(t, p, unix.AUDIT_ARCH_I386, c.call[0], c.call[1:]...) == allow {
				t.Errorf("%s is allowed to 32-bit programs, whose numbers differ", name)
			}
		}
	}
}

func TestCheckLimits(t *testing.T) {
	dir := t.TempDir()
	set := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	set("memory.max", "4294967296")
	set("pids.max", "4096")
	for text, limited := range map[string]bool{"200000 100000": true, "max 100000": false, "-1": false, "9223372036854771712": false} {
		if set("cpu.max", text); (CheckLimits(dir) == nil) != limited {
			t.Errorf("%q: %v", text, CheckLimits(dir))
		}
	}
}
