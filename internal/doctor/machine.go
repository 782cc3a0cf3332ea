package doctor

import (
	"context"
	"errors"
	"runtime"

	"github.com/jetable/jetable/internal/host/confine"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall/qemu"
	"github.com/jetable/jetable/internal/wall/vm"
)

// qemu runs a small guest, which needs no image: with the accelerator if it can, as a start would.
func (h *host) qemu(ctx context.Context) Finding {
	release, err := qemu.Installed(ctx, runtime.GOARCH)
	if err != nil {
		return Judge("", err)
	}
	best, _ := qemu.Best(runtime.GOARCH)
	found := Finding{Works, "version " + release.String()}
	if flaw := release.Flaw(best); flaw != "" {
		found = Finding{Degraded, found.Detail + ": " + flaw}
	}
	err = qemu.Try(ctx, runtime.GOARCH, best)
	if err != nil && !errors.Is(err, qemu.ErrNoRestore) && best != qemu.TCG {
		found = Finding{Degraded, found.Detail + ": " + err.Error()}
		err = qemu.Try(ctx, runtime.GOARCH, qemu.TCG)
	}
	if err != nil && !errors.Is(err, qemu.ErrNoRestore) {
		return Judge("", err)
	}
	h.ran, h.unrestored = true, err
	return found
}

func (h *host) confinement(context.Context) Finding {
	switch {
	case runtime.GOOS != "darwin" && !confine.Available():
		return Finding{Degraded, "no Landlock, so QEMU is not limited to its own files; Linux 5.19 and later have it"}
	case !h.ran:
		return Finding{Untried, "QEMU has not run"}
	case runtime.GOOS == "darwin":
		return Finding{Works, "Seatbelt keeps QEMU from your files and the network"}
	}
	return Finding{Works, "Landlock limits QEMU and the share to their own files"}
}

// machine starts one, and so leaves the template that the next sandbox needs.
func (h *host) machine(ctx context.Context) Finding {
	s, err := settings.LoadUser(h.dirs) // a fault has its own line
	switch {
	case err != nil || !h.ran || !h.hasGuest || h.built == nil:
		return Finding{Untried, "none can be started yet; `jetable doctor --self-test` builds what is missing, and tries one"}
	case !s.Isolation.Has(settings.Boots) || h.built.Foreign != nil:
		return Finding{Untried, "your sandboxes do not start as jetable's own machines"}
	}
	h.restored, err = vm.Try(ctx, h.dirs, vm.Shape{Image: *h.built, CPUs: s.CPUs, Memory: int64(s.Memory), Disk: int64(s.Disk)})
	h.started = err == nil
	return Judge("one started, and answered", err)
}

func (h *host) restore(context.Context) Finding {
	const meaning = "each start boots, and snapshots, forks and saves do not keep their processes; install another release of QEMU"
	switch {
	case !h.ran:
		return Finding{Untried, "QEMU has not run"}
	case h.unrestored != nil:
		return Finding{Degraded, meaning + "\n" + h.unrestored.Error()}
	case h.started && !h.restored:
		return Finding{Degraded, meaning}
	}
	return Finding{Works, "a saved machine came back"}
}

func (h *host) speed(context.Context) Finding {
	switch accel, why := vm.Accelerator(h.dirs, runtime.GOARCH); {
	case accel == qemu.TCG:
		return Finding{Degraded, "jetable emulates, which is slow: " + why + ". KVM or a Mac's hypervisor is faster, and so is --isolation gvisor, which needs neither"}
	case h.started:
		return Finding{Works, "hardware virtualisation (" + string(accel) + ")"}
	default:
		return Finding{Untried, string(accel) + " is there, but no machine has booted with it"}
	}
}
