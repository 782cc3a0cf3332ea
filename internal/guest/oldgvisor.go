//go:build linux

package guest

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/guest/confine"
)

// mendOldGVisor works round the faults of an older runsc, such as Debian 12's, where it has them.
func mendOldGVisor() error { return errors.Join(mendStatx(), mendTerminals()) }

func mendTerminals() (mends error) {
	terminal, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil // so nothing can wait on one
	}
	defer unix.Close(terminal)
	// A write of no bytes waits for ever. Claude Code makes one as it exits.
	if _, err := unix.Write(terminal, nil); errors.Is(err, unix.EAGAIN) {
		mends = confine.SkipEmptyWrites()
	}
	// OpenCode tries pwritev first, and draws nothing unless that fails with ESPIPE.
	if _, err := unix.Pwritev(terminal, [][]byte{{0}}, 0); errors.Is(err, unix.EINVAL) {
		mends = errors.Join(mends, confine.RefusePositionedOutput())
	}
	return mends
}

// mendStatx is for a kernel that refuses the flag AT_NO_AUTOMOUNT. A newer `ls` or `stat` sets it, and so fails on every file.
func mendStatx() error {
	if !errors.Is(unix.Statx(unix.AT_FDCWD, "/", unix.AT_NO_AUTOMOUNT, 0, new(unix.Statx_t)), unix.EINVAL) {
		return nil
	}
	if runtime.GOARCH != "amd64" {
		return errors.New("this runsc is too old to run `ls`; install one from 2024 or later")
	}
	const path = "/etc/jetable-statx.so"
	others, _ := os.ReadFile("/etc/ld.so.preload")
	return errors.Join(os.WriteFile(path, statxLibrary(), 0o644), os.WriteFile("/etc/ld.so.preload", append([]byte(path+"\n"), others...), 0o644))
}

// statxCode is statx(dir, path, flags, mask, out) { return syscall(SYS_statx, dir, path, flags & ~AT_NO_AUTOMOUNT, mask, out); }
var statxCode = [32]byte{
	0x4d, 0x89, 0xc1, // mov r9, r8
	0x41, 0x89, 0xc8, // mov r8d, ecx
	0x89, 0xd1, // mov ecx, edx
	0x80, 0xe5, 0xf7, // and ch, ~8
	0x48, 0x89, 0xf2, // mov rdx, rsi
	0x89, 0xfe, // mov esi, edi
	0xbf, 0x4c, 0x01, 0x00, 0x00, // mov edi, 332
	0xff, 0x25, 0x05, 0x00, 0x00, 0x00, // jmp [rip+5], the word after this code
}

// A library is the least that the dynamic loader takes: one segment, with one
// symbol that it defines and one that it needs. Its fields need no padding.
type library struct {
	Header   elf.Header64
	Segments [3]elf.Prog64
	Dynamic  [9]elf.Dyn64
	Symbols  [3]elf.Sym64
	Fixup    elf.Rela64
	Hash     [6]uint32
	Names    [16]byte
	Code     [32]byte
	Syscall  uint64
}

func statxLibrary() []byte {
	var l library
	var size uint64
	next := func(length int) uint64 {
		size += uint64(length)
		return size - uint64(length)
	}
	_, segments, dynamic := next(binary.Size(l.Header)), next(binary.Size(l.Segments)), next(binary.Size(l.Dynamic))
	symbols, fixup, hash := next(binary.Size(l.Symbols)), next(binary.Size(l.Fixup)), next(binary.Size(l.Hash))
	names, code, syscall := next(len(l.Names)), next(len(l.Code)), next(8)

	l.Header = elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), 1}, Type: uint16(elf.ET_DYN),
		Machine: uint16(elf.EM_X86_64), Version: 1, Phoff: segments, Ehsize: 64, Phentsize: 56, Phnum: 3,
	}
	l.Segments = [3]elf.Prog64{
		{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_W | elf.PF_X), Filesz: size, Memsz: size, Align: 4096},
		{Type: uint32(elf.PT_DYNAMIC), Flags: uint32(elf.PF_R | elf.PF_W), Off: dynamic, Vaddr: dynamic, Filesz: symbols - dynamic, Memsz: symbols - dynamic},
		{Type: uint32(elf.PT_GNU_STACK), Flags: uint32(elf.PF_R | elf.PF_W)},
	}
	entry := func(tag elf.DynTag, value uint64) elf.Dyn64 { return elf.Dyn64{Tag: int64(tag), Val: value} }
	l.Dynamic = [9]elf.Dyn64{
		entry(elf.DT_HASH, hash), entry(elf.DT_STRTAB, names), entry(elf.DT_STRSZ, code-names), entry(elf.DT_SYMTAB, symbols),
		entry(elf.DT_SYMENT, elf.Sym64Size), entry(elf.DT_RELA, fixup), entry(elf.DT_RELASZ, hash-fixup), entry(elf.DT_RELAENT, hash-fixup),
	}
	copy(l.Names[:], "\x00statx\x00syscall")
	l.Symbols[1] = elf.Sym64{Name: 1, Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC), Shndx: 1, Value: code}
	l.Symbols[2] = elf.Sym64{Name: 7, Info: elf.ST_INFO(elf.STB_WEAK, elf.STT_FUNC)}
	l.Hash = [6]uint32{1, 3, 1} // one bucket, which holds the first symbol
	l.Fixup = elf.Rela64{Off: syscall, Info: elf.R_INFO(2, uint32(elf.R_X86_64_GLOB_DAT))}
	l.Code = statxCode
	data, _ := binary.Append(nil, binary.LittleEndian, l)
	return data
}
