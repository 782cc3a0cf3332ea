package vm

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/wall/qemu"
)

// patience is how long a guest has to boot as far as its first answer.
func patience(accel qemu.Accel) time.Duration {
	if accel == qemu.TCG {
		return 5 * time.Minute
	}
	return 30 * time.Second
}

// brokenMark exists once a guest has failed to boot with accel, and then booted by emulation.
func brokenMark(d dirs.Dirs, accel qemu.Accel) string {
	return filepath.Join(d.Data, "no-"+string(accel))
}

// Accelerator returns what machines of arch run on here. For emulation it also says why.
func Accelerator(d dirs.Dirs, arch string) (accel qemu.Accel, why string) {
	accel, why = qemu.Best(arch)
	return unlessBroken(d, accel, why)
}

func unlessBroken(d dirs.Dirs, accel qemu.Accel, why string) (qemu.Accel, string) {
	if _, err := os.Stat(brokenMark(d, accel)); err == nil {
		return qemu.TCG, "a guest did not boot with " + string(accel) + "; remove " + brokenMark(d, accel) + " to try it again"
	}
	return accel, why
}

// orEmulate tries the plan's accelerator, then emulation if the guest stayed
// silent. If emulation works where the accelerator did not, that is remembered.
func orEmulate(plan *Plan, attempt func() error) error {
	err := attempt()
	failed := plan.Accel
	if failed == qemu.TCG || !isSilent(err) {
		return err
	}
	plan.Accel = qemu.TCG
	if attempt() != nil {
		return err
	}
	return disk.WriteFile(brokenMark(plan.Dirs, failed), []byte(err.Error()+"\n"), 0o600)
}

// maxBoots leaves one failure in a million, where one boot in ten crashes.
const maxBoots = 6

// despiteCrashes repeats an emulated boot whose kernel crashed. A kernel rewrites its own code as it starts,
// and QEMU 7 can go on running what another processor translated meanwhile: a breakpoint that is no longer there.
func despiteCrashes(accel qemu.Accel, boot func() error) (err error) {
	for range maxBoots {
		if err = boot(); err == nil || accel != qemu.TCG || !strings.Contains(err.Error(), "Kernel panic - not syncing: Fatal exception") {
			break
		}
	}
	return err
}
