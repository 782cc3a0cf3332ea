package qemu

import (
	"fmt"
	"os"
)

// A guest is its own trust domain, so it loses nothing by the protections that are turned off here.
const kernelOptions = "quiet panic=-1 cryptomgr.notests no_timer_check init_on_alloc=0 audit=0 mitigations=off " +
	"nokaslr nosoftlockup rcupdate.rcu_cpu_stall_suppress=1 systemd.show_status=false lsm=landlock,yama swiotlb=noforce"

// tuning leaves out work that the kernel would do at each switch of task or system call, or while idle.
func (c Config) tuning() string {
	options := " psi=0 preempt=none nowatchdog noautogroup randomize_kstack_offset=off hardened_usercopy=off " +
		"transparent_hugepage=madvise sysctl.vm.compaction_proactiveness=0 sysctl.vm.stat_interval=10"
	if c.Accel == TCG { // translated code is found by its address, so with random ones each process would be translated afresh
		options += " norandmaps"
		options += " cgroup.memory=nokmem" // and charging each of the kernel's own objects is slow to emulate
	}
	if c.Accel == TCG && c.Arch == "amd64" {
		// QEMU 7's cmpxchg16b can leave garbage in the flags between two interrupts, and the kernel's allocator then panics.
		options += " clearcpuid=cx16"
	}
	return options + c.clockOption()
}

// initramfsAt is above the kernel, and well below the end of the smallest memory.
const initramfsAt = 128 << 20

// kernelArgs start a kernel with no boot loader.
func (c Config) kernelArgs() []string {
	if c.firmware != "" {
		return []string{"-bios", c.firmware}
	}
	options := kernelOptions + c.tuning() + " console=ttyS0 tsc=reliable reboot=t"
	if c.Arch == "arm64" {
		options = kernelOptions + c.tuning() + " console=ttyAMA0"
	}
	var load []string
	switch info, err := os.Stat(c.Initramfs); {
	case c.Initramfs == "":
	case c.Arch == "arm64" || err != nil: // QEMU says what is wrong with the file
		load = []string{"-initrd", c.Initramfs}
	default:
		// With -initrd, microvm ends the file in the last page of low memory, where the firmware may keep
		// the tables that list the devices. The kernel reserves only what comes that way, hence memmap.
		load = []string{"-device", fmt.Sprintf("loader,force-raw=on,addr=%#x,file=%s", initramfsAt, escape(c.Initramfs))}
		options += fmt.Sprintf(" initrdmem=%#x,%d memmap=%d$%#[1]x", initramfsAt, info.Size(), (info.Size()+4095)&^4095)
	}
	return append([]string{"-no-reboot", "-kernel", c.Kernel, "-append", options}, load...)
}
