package proof

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/hostmem"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall"
	"github.com/jetable/jetable/internal/wall/qemu"
	"github.com/jetable/jetable/internal/wall/vm"
)

// tryKVM runs a guest, since a /dev/kvm that opens may not work.
func tryKVM(ctx context.Context, d dirs.Dirs) error {
	if accel, why := vm.Accelerator(d, runtime.GOARCH); accel == qemu.TCG {
		return errors.New(why)
	}
	if err := qemu.Try(ctx, runtime.GOARCH, qemu.KVM); !errors.Is(err, qemu.ErrNoRestore) { // such a QEMU still boots
		return err
	}
	return nil
}

func nested(kvm error) string {
	if kvm != nil {
		return "no: " + kvm.Error()
	}
	return "yes: a guest ran with KVM"
}

// findWall sets r.Wall to wanted, or without one to the strongest that is fast, if it works.
func (r *Report) findWall(ctx context.Context, wanted settings.Wall, kvm error) (string, error) {
	switch {
	case kvm == nil && wanted != settings.GVisor:
		r.Wall = settings.VM
		return "vm, with KVM", nil
	case wanted == settings.VM:
		return "", errors.New("it was vm, but KVM no longer works; " + again)
	}
	chosen := settings.Defaults()
	chosen.Isolation = settings.GVisor
	program, err := wall.Try(ctx, chosen)
	if err != nil {
		return "", err
	}
	if r.Wall = settings.GVisor; kvm == nil {
		return "gvisor, though vm would now be fast too; to change to it, " + again, nil
	}
	return "gvisor (" + program + "), the strongest that is fast here", nil
}

func memory() (string, error) {
	m := hostmem.Read()
	detail := fmt.Sprintf("%.1f GiB, of which %.1f are free", gib(m.Total), gib(m.Free))
	if m.Total > 0 && m.Total < 1700<<20 { // a server of 2 GB shows a little less
		detail += "; agents may run short below 2"
	}
	return detail, nil
}

func diskSpace(home string) (string, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(home, &stat); err != nil {
		return "", err
	}
	free := gib(int64(stat.Bavail * uint64(stat.Bsize)))
	if free < 1 {
		return "", fmt.Errorf("%s has %.1f GiB free; make room, or use a larger disk", home, free)
	}
	detail := fmt.Sprintf("%.1f GiB free in %s", free, home)
	if free < 5 {
		detail += "; the first image takes about 5"
	}
	return detail, nil
}

func gib(bytes int64) float64 { return float64(bytes) / (1 << 30) }

// Choose makes the report's wall the account's default, unless someone has written settings there.
func (r Report) Choose(d dirs.Dirs) error {
	const heading = "# `jetable remote setup` writes this file anew for as long as this is its first line.\n"
	path := filepath.Join(d.Config, "config.toml")
	old, err := os.ReadFile(path)
	if r.Wall == "" || !errors.Is(err, fs.ErrNotExist) && !strings.HasPrefix(string(old), heading) {
		return nil
	}
	return disk.WriteFile(path, fmt.Appendf(nil, "%sisolation = %q\n", heading, r.Wall), 0o600)
}
