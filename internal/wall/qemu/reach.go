package qemu

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/jetable/jetable/internal/host/child"
	"github.com/jetable/jetable/internal/host/confine"
	"github.com/jetable/jetable/internal/host/hostpath"
)

func (c Config) start(command *exec.Cmd) error {
	if len(c.Extra) > 0 && c.BaseRAM == nil {
		return child.Start(command, os.Kill)
	}
	if c.RAM != "" { // a confined QEMU cannot make a file
		f, err := os.OpenFile(c.RAM, os.O_WRONLY|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		_ = f.Close()
	}
	return child.StartConfined(command, os.Kill, c.reach(command.Path), c.guard)
}

// reach is all that QEMU can open: its own installation, and this machine's files.
func (c Config) reach(program string) confine.Rules {
	top := len(c.Disks) - 1
	rules := confine.Rules{
		Execute: []string{"/usr", "/lib", "/lib64", "/nix/store", "/gnu/store"},
		Read:    append([]string{c.Kernel, c.Initramfs, c.firmware, "/etc/ld.so.cache", "/dev/urandom", "/sys/devices/system/cpu", "/sys/kernel/mm"}, c.Disks[:top]...),
		Write:   []string{c.Disks[top], c.RAM, os.DevNull},
	}
	if c.BaseRAM != nil && !Shares() { // QEMU opens it for writing even to map it privately
		rules.Write = append(rules.Write, c.BaseRAM.Name())
	}
	if c.PC != nil {
		rules.Read = append(rules.Read, c.PC.UEFI)
	}
	if c.Accel == KVM {
		rules.Write = append(rules.Write, "/dev/kvm")
	}
	rules.Execute = append(rules.Execute, installation(program)...)
	return rules
}

// installation returns where a QEMU that is not the system's has its libraries and firmware.
func installation(program string) []string {
	real := hostpath.Resolved(program)
	if homebrew, _, ok := strings.Cut(real, "/Cellar/"); ok { // each library is in a folder of its own
		return []string{filepath.Join(homebrew, "Cellar")}
	}
	paths := []string{real}
	for _, dir := range []string{"lib", "lib64", "share/qemu"} {
		paths = append(paths, filepath.Join(real, "../..", dir))
	}
	return paths
}
