package qemu

import (
	"cmp"
	"encoding/binary"
	"io"
	"regexp"
	"strings"
)

// board returns the machine type, with its options.
func (c Config) board() string {
	switch {
	case c.Arch == "arm64":
		return cmp.Or(c.Board, "virt") + ",gic-version=max" // which has no nested virtualisation unless it is asked for
	case c.PC != nil:
		return cmp.Or(c.Board, "q35") + ",graphics=off,vmport=off" // the BIOS then copies its text to the serial port
	}
	return "microvm,rtc=on"
}

// cpu returns the processor. A real one comes without virtualisation and performance
// counters: each is much code in the host's kernel, where escapes have been found.
func (c Config) cpu() string {
	switch {
	case c.Arch == "arm64" && c.Accel == TCG:
		return "cortex-a72" // "max" adds pointer authentication, which is slow to emulate
	case c.Arch == "arm64" && c.NoPMUOption:
		return "host"
	case c.Arch == "arm64":
		return "host,pmu=off"
	case c.Accel == TCG:
		// Agents' runtimes want AVX2. What is taken away is slow to emulate:
		// with "fast" string instructions, memcpy would go a byte at a time.
		return "max,la57=off,erms=off,fsrm=off,smap=off,pku=off"
	}
	return "host,vmx=off,svm=off,pmu=off,perfctr-core=off"
}

// LacksPMUOption reports whether a machine failed for want of Config.NoPMUOption.
func LacksPMUOption(err error) bool {
	return err != nil && strings.Contains(err.Error(), "arm-cpu.pmu' not found")
}

// BoardOf returns the versioned machine type that a saved state names, if it names one.
// "virt" and "q35" mean another in each release of QEMU, but each release keeps the older ones.
func BoardOf(state io.ReaderAt) string {
	const opening = "QEVM\x00\x00\x00\x03\x07" // the format, its version, and the section that comes first
	head := make([]byte, len(opening)+4+32)
	if _, err := state.ReadAt(head, 0); err != nil || !strings.HasPrefix(string(head), opening) {
		return ""
	}
	size, name := binary.BigEndian.Uint32(head[len(opening):]), head[len(opening)+4:]
	name = name[:min(size, uint32(len(name)))]
	if versioned, _ := regexp.Match(`^(virt|pc-q35)-\d+\.\d+$`, name); versioned {
		return string(name)
	}
	return ""
}
