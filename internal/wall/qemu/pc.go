package qemu

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/jetable/jetable/internal/host/distro"
	"github.com/jetable/jetable/internal/wire"
)

// A PC is an ordinary computer, whose firmware boots whatever is on its disk.
// It has no control or share port, and it survives a reboot.
type PC struct {
	// UEFI is the path of the firmware, or empty for QEMU's own BIOS.
	UEFI string
	// NoVirtio gives it a SATA disk and an Intel network card.
	NoVirtio bool
}

// pcArgs are the arguments that a PC has in place of a kernel and its devices.
func (c Config) pcArgs() []string {
	disk, card := "virtio-blk-pci", "virtio-net-pci"
	if c.PC.NoVirtio {
		disk, card = "ide-hd", "e1000"
	}
	args := []string{
		"-device", fmt.Sprintf("%s,drive=disk%d,bootindex=0", disk, len(c.Disks)-1),
		"-device", fmt.Sprintf("%s,netdev=net,mac=%s,romfile=", card, wire.GuestMAC),
		"-device", "virtio-rng-pci",
	}
	if c.PC.UEFI != "" {
		args = append(args, "-bios", c.PC.UEFI)
	}
	if c.Arch == "arm64" {
		return args
	}
	// Nobody sees the screen, but some boot loaders fail without one.
	return append(args, "-device", "VGA", "-global", "ICH9-LPC.disable_s3=1")
}

// FindUEFI returns the path of the UEFI firmware for arch.
func FindUEFI(arch string) (string, error) {
	program, err := Program(arch)
	if err != nil {
		return "", err
	}
	return findUEFI(arch, "/usr/share", filepath.Join(filepath.Dir(program), "../share"))
}

// findUEFI looks where Debian, Fedora, Arch and QEMU itself put a firmware that is whole in one file.
func findUEFI(arch string, folders ...string) (string, error) {
	firmware, names := distro.UEFIForAMD64, []string{"ovmf/OVMF.fd", "edk2/ovmf/OVMF_CODE.fd", "edk2/x64/OVMF.4m.fd"}
	if arch == "arm64" {
		firmware = distro.UEFIForARM64
		names = []string{"qemu-efi-aarch64/QEMU_EFI.fd", "edk2/aarch64/QEMU_EFI.fd", "qemu/edk2-aarch64-code.fd"}
	}
	for _, folder := range folders {
		for _, name := range names {
			if info, err := os.Stat(filepath.Join(folder, name)); err == nil && info.Mode().IsRegular() {
				return filepath.Join(folder, name), nil
			}
		}
	}
	return "", fmt.Errorf("this image boots by UEFI, and no such firmware is installed; %s", firmware.Remedy())
}

// PowerButton asks the guest's system to shut down, which it may ignore.
func (m *Monitor) PowerButton() error { return m.simple("system_powerdown") }
