package proof

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/hostmem"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall"
	"github.com/jetable/jetable/internal/wall/driver"
)

func nested(kvm error) string {
	if kvm != nil {
		return "no: " + kvm.Error()
	}
	return "yes: a guest ran with KVM"
}

// findWall sets r.Wall to wanted, or without one to the strongest that is fast, if it works.
func (r *Report) findWall(ctx context.Context, d dirs.Dirs, wanted settings.Wall, kvm error) (string, error) {
	walls := settings.WallsWith(settings.OwnKernel)
	fast := slices.DeleteFunc(slices.Clone(walls), func(w settings.Wall) bool { return w.Has(settings.Boots) && kvm != nil })
	request := driver.Request{Settings: settings.Defaults(), Dirs: d}
	chosen := fast[0]
	if slices.Contains(walls, wanted) {
		chosen = wanted
	}
	switch {
	case !slices.Contains(fast, chosen):
		return "", fmt.Errorf("it was %s, but KVM no longer works; %s", chosen, again)
	case chosen.Has(settings.Boots):
		r.Wall = chosen
		return string(chosen) + ", with KVM", nil
	}
	request.Settings.Isolation = chosen
	program, err := wall.Check(request)
	if err == nil {
		err = wall.Try(ctx, request)
	}
	if err != nil {
		return "", err
	}
	if r.Wall = chosen; chosen != fast[0] {
		return fmt.Sprintf("%s, though %s would now be fast too; to change to it, %s", chosen, fast[0], again), nil
	}
	return fmt.Sprintf("%s (%s), the strongest that is fast here", chosen, program), nil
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
