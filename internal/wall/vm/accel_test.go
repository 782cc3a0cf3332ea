package vm

import (
	"errors"
	"slices"
	"testing"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/wall/qemu"
)

func TestAnAcceleratorThatHangsIsRemembered(t *testing.T) {
	other := errors.New("the disk is full")
	for _, c := range []struct {
		name     string
		outcomes map[qemu.Accel]error
		tried    []qemu.Accel
		err      error
		later    qemu.Accel
	}{
		{"it works", nil, []qemu.Accel{qemu.KVM}, nil, qemu.KVM},
		{"it hangs", map[qemu.Accel]error{qemu.KVM: errSilent}, []qemu.Accel{qemu.KVM, qemu.TCG}, nil, qemu.TCG},
		{"the image is at fault", map[qemu.Accel]error{qemu.KVM: errSilent, qemu.TCG: errSilent}, []qemu.Accel{qemu.KVM, qemu.TCG}, errSilent, qemu.KVM},
		{"something else fails", map[qemu.Accel]error{qemu.KVM: other}, []qemu.Accel{qemu.KVM}, other, qemu.KVM},
	} {
		plan := Plan{Dirs: dirs.Dirs{Data: t.TempDir()}, Accel: qemu.KVM}
		var tried []qemu.Accel
		err := orEmulate(&plan, func() error {
			tried = append(tried, plan.Accel)
			return c.outcomes[plan.Accel]
		})
		if later, _ := unlessBroken(plan.Dirs, qemu.KVM, ""); !errors.Is(err, c.err) || !slices.Equal(tried, c.tried) || later != c.later {
			t.Errorf("%s: tried %v, got %v, and later used %s", c.name, tried, err, later)
		}
	}
}

func TestOnlyAnEmulatedBootThatCrashedIsRepeated(t *testing.T) {
	crash := errors.New("the machine did not start: EOF\n[    1.234004] Kernel panic - not syncing: Fatal exception in interrupt")
	noDisk := errors.New("the machine did not start: EOF\n[    1.5] Kernel panic - not syncing: Attempted to kill init! exitcode=0x00000100")
	for _, c := range []struct {
		accel           qemu.Accel
		err             error
		failures, boots int
	}{
		{qemu.TCG, crash, 2, 3},
		{qemu.TCG, crash, 100, maxBoots},
		{qemu.TCG, noDisk, 1, 1},
		{qemu.KVM, crash, 1, 1},
	} {
		boots := 0
		err := despiteCrashes(c.accel, func() error {
			if boots++; boots <= c.failures {
				return c.err
			}
			return nil
		})
		if boots != c.boots || (err == nil) != (c.boots > c.failures) {
			t.Errorf("%+v: %d boots, %v", c, boots, err)
		}
	}
}
