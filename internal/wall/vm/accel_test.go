package vm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jetable/jetable/internal/host/computer"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/wall/qemu"
)

func TestAnAcceleratorThatHangsIsRemembered(t *testing.T) {
	other := errors.New("the disk is full")
	for _, c := range []struct {
		name     string
		outcomes []error
		tried    string
		err      error
		broken   bool
	}{
		{"it works", []error{nil}, "[kvm]", nil, false},
		{"it hangs", []error{errOutrun, nil}, "[kvm tcg]", nil, true},
		{"QEMU cannot use it", []error{errEnded, errEnded, nil}, "[kvm kvm tcg]", nil, true},
		{"QEMU was killed once", []error{errEnded, nil}, "[kvm kvm]", nil, false},
		{"the computer is too busy for either", []error{errSilent}, "[kvm]", errSilent, false},
		{"the disk is at fault", []error{errOutrun, errSilent}, "[kvm tcg]", errOutrun, false},
		{"something else fails", []error{other}, "[kvm]", other, false},
	} {
		plan := Plan{Dirs: dirs.Dirs{Data: t.TempDir()}, Accel: qemu.KVM}
		var tried []qemu.Accel
		err := orEmulate(&plan, func() error {
			tried = append(tried, plan.Accel)
			return c.outcomes[len(tried)-1]
		})
		if broken := isBroken(plan.Dirs, "", qemu.KVM); !errors.Is(err, c.err) || fmt.Sprint(tried) != c.tried || broken != c.broken {
			t.Errorf("%s: tried %v, got %v, and broken is %t", c.name, tried, err, broken)
		}
	}
}

func TestTheMarkLapsesWithANewQEMUOrAReboot(t *testing.T) {
	d, bin := dirs.Dirs{Data: t.TempDir()}, t.TempDir()
	t.Setenv("PATH", bin)
	write := func(path, text string) {
		if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	write(filepath.Join(bin, "qemu-system-x86_64"), "old")
	mark := circumstances("amd64") + "it stayed silent\n"
	for text, broken := range map[string]bool{
		strings.Replace(mark, computer.Boot(), "an earlier boot", 1): false,
		"the machine did not start: it stayed silent\n":              false, // as the first release wrote it
		mark: true,
	} {
		if write(brokenMark(d, qemu.KVM), text); isBroken(d, "amd64", qemu.KVM) != broken {
			t.Errorf("broken is %t after %q", !broken, text)
		}
	}
	write(brokenMark(d, qemu.KVM), mark)
	if write(filepath.Join(bin, "qemu-system-x86_64"), "newer"); isBroken(d, "amd64", qemu.KVM) {
		t.Error("it outlasts its QEMU")
	}
}

func TestASlowGuestLosesOnlyToAFasterBoot(t *testing.T) {
	takes := func(d time.Duration, err error) func(context.Context) error {
		return func(ctx context.Context) error {
			select {
			case <-time.After(d):
				return err
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
	for name, c := range map[string]struct {
		guest, rival func(context.Context) error
		want         error
	}{
		"a busy computer":      {takes(2*time.Minute, nil), takes(4*time.Minute, nil), nil},
		"a guest that hangs":   {takes(time.Hour, nil), takes(5*time.Second, nil), errOutrun},
		"a rival that crashes": {takes(time.Minute, nil), takes(time.Second, errEnded), nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			if err := race(t.Context(), bootHeadStart, c.rival, c.guest); !errors.Is(err, c.want) {
				t.Errorf("%s: %v", name, err)
			}
		})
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
