package vm

import (
	"context"
	"os"
	"path/filepath"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/wall/qemu"
)

// Try starts a machine as a sandbox would, after forgetting what has failed before. It reports whether it was restored.
func Try(ctx context.Context, d dirs.Dirs, shape Shape) (restored bool, err error) {
	best, _ := qemu.Best(shape.Image.Arch)
	_, _ = os.Remove(brokenMark(d, best)), os.RemoveAll(failuresDir(d.Templates()))
	plan, err := NewPlan(ctx, d, shape)
	if err == nil {
		plan, err = plan.WithTemplate(ctx)
	}
	if err != nil {
		return false, err
	}
	work, err := disk.NewWorkDir(filepath.Join(d.Templates(), "work"))
	if err != nil {
		return false, err
	}
	defer work.Close()
	m, err := Start(ctx, plan, work.Path, false)
	if err != nil {
		return false, err
	}
	m.end()
	return m.config.Incoming, nil
}
