package vm

import (
	"errors"
	"slices"
	"testing"

	"github.com/jetable/jetable/internal/dirs"
	"github.com/jetable/jetable/internal/qemu"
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
