package vm

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/jetable/jetable/internal/host/computer"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/wall/qemu"
)

// brokenMark is written once a guest has failed to boot with accel, and then booted by emulation.
func brokenMark(d dirs.Dirs, accel qemu.Accel) string {
	return filepath.Join(d.Data, "no-"+string(accel))
}

// circumstances open the mark, which lapses when they change: with a new QEMU, or a reboot.
func circumstances(arch string) string {
	program, _ := qemu.Identity(arch)
	return program + "\n" + computer.Boot() + "\n"
}

func isBroken(d dirs.Dirs, arch string, accel qemu.Accel) bool {
	mark, err := os.ReadFile(brokenMark(d, accel))
	return err == nil && strings.HasPrefix(string(mark), circumstances(arch))
}

// Accelerator returns what machines of arch run on here. For emulation it also says why.
func Accelerator(d dirs.Dirs, arch string) (accel qemu.Accel, why string) {
	if accel, why = qemu.Best(arch); isBroken(d, arch, accel) {
		return qemu.TCG, "a guest did not boot with " + string(accel) + " (" + brokenMark(d, accel) + " says how); `jetable doctor` tries it again"
	}
	return accel, why
}

// fallback says why a machine is emulated on a computer that could do better, or nothing.
func (p Plan) fallback() string {
	if p.Accel != qemu.TCG {
		return ""
	}
	best, _ := qemu.Best(p.Image.Arch)
	switch accel, why := Accelerator(p.Dirs, p.Image.Arch); {
	case accel != qemu.TCG:
		return "this machine is emulated, and slow, as it was when it was saved; it boots with " + string(accel) + " once it has been stopped without --save"
	case best != qemu.TCG || why == qemu.NoAccess:
		return "this machine is emulated, and slow: " + why
	}
	return ""
}

// orEmulate tries the plan's accelerator, then emulation if that seems to be at fault.
// If emulation works where the accelerator did not, that is remembered.
func orEmulate(plan *Plan, attempt func() error) error {
	err := attempt()
	failed := plan.Accel
	if failed != qemu.TCG && errors.Is(err, errEnded) { // QEMU may only have been killed
		err = attempt()
	}
	if failed == qemu.TCG || !errors.Is(err, errEnded) && !errors.Is(err, errOutrun) {
		return err
	}
	plan.Accel = qemu.TCG
	if attempt() != nil {
		return err
	}
	return disk.WriteFile(brokenMark(plan.Dirs, failed), []byte(circumstances(plan.Image.Arch)+err.Error()+"\n"), 0o600)
}
