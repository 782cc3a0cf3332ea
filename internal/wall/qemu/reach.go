package qemu

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/jetable/jetable/internal/host/child"
	"github.com/jetable/jetable/internal/host/confine"
)

func (c Config) start(command *exec.Cmd) error {
	if len(c.Extra) > 0 && !c.borrowsRAM() {
		return child.Start(command, os.Kill)
	}
	if c.WriteRAM { // a confined QEMU cannot make a file
		f, err := os.OpenFile(c.RAM, os.O_WRONLY|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		_ = f.Close()
	}
	return child.StartConfined(command, os.Kill, c.reach(command.Path), c.guardRAM)
}

// reach is all that QEMU can open: its own installation, and this machine's files.
func (c Config) reach(program string) confine.Rules {
	top := len(c.Disks) - 1
	rules := confine.Rules{
		Execute: []string{"/usr", "/lib", "/lib64", "/nix/store"},
		Read:    append([]string{c.Kernel, c.Initramfs, "/etc/ld.so.cache", "/dev/urandom", "/sys/devices/system/cpu", "/sys/kernel/mm"}, c.Disks[:top]...),
		// QEMU 7 opens a memory file for writing even to map it privately.
		Write: []string{c.Disks[top], c.RAM, os.DevNull},
	}
	if c.PC != nil {
		rules.Read = append(rules.Read, c.PC.UEFI)
	}
	if c.Accel == KVM {
		rules.Write = append(rules.Write, "/dev/kvm")
	}
	if real, err := filepath.EvalSymlinks(program); err == nil { // one that was built by hand
		prefix := filepath.Dir(filepath.Dir(real))
		rules.Execute = append(rules.Execute, real, filepath.Join(prefix, "lib"), filepath.Join(prefix, "share/qemu"))
	}
	return rules
}

// borrowsRAM reports whether the memory file is also other machines'.
func (c Config) borrowsRAM() bool { return c.RAM != "" && !c.WriteRAM && c.OwnRAM == nil }
