// Package qemu runs one virtual machine, and hands back its streams.
//
// The guest reaches the host only through QEMU's virtio devices, whose host
// ends are sockets that this process holds. QEMU is given no network, and runs
// under its own seccomp filter where the system has one.
package qemu

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/jetable/jetable/internal/wire"
)

// Config describes a machine. A saved state loads only into the same hardware.
type Config struct {
	Arch   string // as in GOARCH
	Accel  Accel
	CPUs   int
	Memory int64 // bytes

	// Board, if set, is the version of the machine type that a saved state has. See BoardOf.
	Board string
	// NoPMUOption is for an arm64 processor that has no PMU, where QEMU has no option to turn one off.
	NoPMUOption bool

	Kernel, Initramfs string
	// PC, if set, takes the place of a kernel.
	PC *PC
	// Console, if not nil, gets what the guest prints on its serial line.
	Console io.Writer
	// Disks is a raw file and the qcow2 overlays on it. The last takes the writes.
	Disks []string
	// Durable honours the guest's flushes, which a disk that is thrown away can do without.
	Durable bool

	// At most one of these three is set. RAM names a file that takes the guest's writes, and OwnRAM is one with no name.
	RAM    string
	OwnRAM *os.File
	// BaseRAM is open for reading, and may be other machines' too. The guest's writes are private: see Machine.View.
	BaseRAM *os.File
	// Incoming starts the machine empty and stopped, for Load.
	Incoming bool

	// Extra arguments let the benchmarks add the devices that jetable is compared with.
	// Such a machine is not confined.
	Extra []string

	// firmware runs in place of a kernel, for Try.
	firmware string
}

// The descriptors that QEMU inherits.
const (
	fdMonitor = 3 + iota
	fdConsole
	fdControl
	fdShare
	fdNetwork
	// fdEnd is Config.OwnRAM, or where a machine with a BaseRAM writes its devices' state.
	fdEnd
)

var endPath = "/dev/fd/" + strconv.Itoa(fdEnd)

func (c Config) args() []string {
	devices := slices.Concat(c.kernelArgs(), c.virtioArgs())
	if c.PC != nil {
		devices = c.pcArgs()
	}
	args := []string{"-nodefaults", "-no-user-config", "-display", "none"}
	add := func(more ...string) { args = append(args, more...) }

	if runtime.GOOS == "linux" {
		add("-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny")
	}
	size := strconv.FormatInt(c.Memory>>20, 10) + "M"
	if c.OwnRAM != nil {
		c.RAM = endPath
	} else if c.BaseRAM != nil {
		c.RAM = c.BaseRAM.Name()
	}
	if c.RAM != "" {
		add("-object", fmt.Sprintf("memory-backend-file,id=ram,size=%s,mem-path=%s,share=%s", size, escape(c.RAM), onOff(c.BaseRAM == nil)))
	} else { // under the same name, so that one saved state fits both
		add("-object", "memory-backend-ram,id=ram,size="+size)
	}
	add("-machine", c.board()+",memory-backend=ram", "-accel", string(c.Accel), "-cpu", c.cpu(), "-smp", strconv.Itoa(c.CPUs), "-m", size)
	// No switch has to learn where the guest has gone. But with no round at all QEMU frees a timer, and crashes when the card is next reset.
	if c.Incoming {
		add("-S", "-incoming", "defer", "-global", "migration.announce-rounds=1")
	}
	add("-chardev", socket("monitor", fdMonitor), "-qmp", "chardev:monitor")
	add("-chardev", socket("console", fdConsole), "-serial", "chardev:console")
	add("-netdev", socket("net", fdNetwork))
	return slices.Concat(args, c.diskArgs(), devices, c.Extra)
}

// virtioArgs are the few devices that the guest program needs. Saved memory loads only into the same, so a release must not change them.
func (c Config) virtioArgs() []string {
	return append([]string{
		"-global", "virtio-mmio.force-legacy=false",
		"-device", fmt.Sprintf("virtio-blk-device,drive=disk%d", len(c.Disks)-1),
		"-device", "virtio-serial-device,max_ports=4",
		"-chardev", socket("control", fdControl), "-device", "virtserialport,chardev=control,name=" + wire.ControlPort,
		"-chardev", socket("share", fdShare), "-device", "virtserialport,chardev=share,name=" + wire.SharePort,
		"-device", fmt.Sprintf("virtio-net-device,netdev=net,mac=%s,host_mtu=%d", wire.GuestMAC, wire.MTU),
	}, balloon...)
}

func socket(id string, fd int) string { return fmt.Sprintf("socket,id=%s,fd=%d", id, fd) }

// Fingerprint changes with the hardware and the kernel's options.
func (c Config) Fingerprint() string {
	c.Kernel, c.Disks, c.Incoming = "", []string{""}, true
	return strings.Join(c.args(), " ")
}

// diskArgs names every layer and its format, so that QEMU neither guesses a
// format from what a guest wrote nor follows a path stored in a file.
func (c Config) diskArgs() []string {
	var args []string
	for i, path := range c.Disks {
		node := fmt.Sprintf("node-name=disk%d,file.driver=file,file.locking=off,file.filename=%s", i, escape(path))
		if runtime.GOOS == "linux" { // or each restore would drop the image from the host's cache
			node += ",file.drop-cache=off"
		}
		if i == 0 {
			node += ",driver=raw"
		} else {
			node += fmt.Sprintf(",driver=qcow2,backing=disk%d", i-1)
		}
		if i < len(c.Disks)-1 {
			node += ",read-only=on"
		} else {
			node += ",discard=unmap,cache.no-flush=" + onOff(!c.Durable)
		}
		args = append(args, "-blockdev", node)
	}
	return args
}

// escape keeps a path from adding options of its own.
func escape(path string) string { return strings.ReplaceAll(path, ",", ",,") }

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}
