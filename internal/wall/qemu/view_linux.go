package qemu

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// mayView reports whether a process can look into its child here.
func mayView() bool {
	if scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope"); len(scope) > 0 && scope[0] > '1' {
		return false
	}
	_, err := unix.ProcessVMReadv(os.Getpid(), nil, nil, 0) // which a container's filter may forbid
	return err == nil && unix.Access("/proc/self/pagemap", unix.R_OK) == nil
}

// Shielded reports at once whether the system forbids a View of this QEMU, as SELinux and AppArmor can where Shares is true.
func (m *Machine) Shielded() bool {
	var one byte // from an address that is never mapped, which the kernel looks at only after it has checked the right
	_, err := unix.ProcessVMReadv(m.Pid(), []unix.Iovec{{Base: &one, Len: 1}}, []unix.RemoteIovec{{Len: 1}}, 0)
	return errors.Is(err, os.ErrPermission)
}

func devicesFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("jetable-devices", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), "devices"), nil
}

// A View is the memory of a machine with a Config.BaseRAM, where it lies in QEMU's process. Its content is the guest's.
type View struct {
	process *os.Process
	address uintptr
	size    int64
	pagemap *os.File
	entries []byte
}

// View returns the machine's memory, until it ends. The error is ErrOpaque if that cannot be reached.
func (m *Machine) View() (*View, error) {
	if m.devices == nil {
		return nil, ErrOpaque
	}
	if err := m.Ping(); err != nil { // QEMU has mapped it by the time it answers
		return nil, err
	}
	maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", m.Pid()))
	v := &View{process: m.process, address: findMapping(string(maps), m.memory), size: m.memory}
	_, err := v.ReadAt(make([]byte, 1), 0)
	if err == nil {
		v.pagemap, err = os.Open(fmt.Sprintf("/proc/%d/pagemap", m.Pid()))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrOpaque, err)
	}
	go func() {
		<-m.Done()
		_ = v.pagemap.Close()
	}()
	return v, nil
}

// findMapping returns the address of a file's private mapping of this size, or 0.
func findMapping(maps string, size int64) uintptr {
	for line := range strings.Lines(maps) {
		var start, end, offset, inode uint64
		var access, device string
		if !strings.Contains(line, " rw-p 00000000 ") {
			continue
		}
		if _, err := fmt.Sscanf(line, "%x-%x %s %x %s %d", &start, &end, &access, &offset, &device, &inode); err == nil && inode != 0 && end-start == uint64(size) {
			return uintptr(start)
		}
	}
	return 0
}

// ReadAt implements io.ReaderAt.
func (v *View) ReadAt(data []byte, at int64) (int, error) {
	return v.transfer(unix.ProcessVMReadv, data, at)
}

// WriteAt implements io.WriterAt.
func (v *View) WriteAt(data []byte, at int64) (int, error) {
	return v.transfer(unix.ProcessVMWritev, data, at)
}

func (v *View) transfer(call func(int, []unix.Iovec, []unix.RemoteIovec, uint) (int, error), data []byte, at int64) (int, error) {
	if v.address == 0 || len(data) == 0 || at < 0 || at+int64(len(data)) > v.size {
		return 0, unix.EFAULT
	}
	if err := v.process.Signal(syscall.Signal(0)); err != nil { // its id may be another's by now
		return 0, fmt.Errorf("the machine has ended: %w", err)
	}
	here := []unix.Iovec{{Base: &data[0], Len: uint64(len(data))}}
	n, err := call(v.process.Pid, here, []unix.RemoteIovec{{Base: v.address + uintptr(at), Len: len(data)}}, 0)
	if err == nil && n < len(data) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return 0, fmt.Errorf("cannot reach the machine's memory: %w", err)
	}
	return n, nil
}

// Written implements pages.Mapping. The kernel has made a copy of each such page, which is no longer a file's.
func (v *View) Written(page int, written []bool) error {
	const (
		pageSize, entrySize      = 4096, 8
		present, swapped, ofFile = 1 << 63, 1 << 62, 1 << 61
	)
	per := os.Getpagesize() / pageSize // the kernel's pages may be larger
	first, last := page/per, (page+len(written)-1)/per
	if size := (last - first + 1) * entrySize; len(v.entries) != size {
		v.entries = make([]byte, size)
	}
	if _, err := v.pagemap.ReadAt(v.entries, (int64(v.address)/int64(os.Getpagesize())+int64(first))*entrySize); errors.Is(err, io.EOF) {
		return errors.New("the machine has ended")
	} else if err != nil {
		return err
	}
	clear(written)
	for n := first; n <= last; n++ {
		if entry := binary.NativeEndian.Uint64(v.entries[(n-first)*entrySize:]); entry&(present|swapped) != 0 && entry&ofFile == 0 {
			for i := max(n*per-page, 0); i < min((n+1)*per-page, len(written)); i++ {
				written[i] = true
			}
		}
	}
	return nil
}
