package vm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/wall/qemu"
	"github.com/jetable/jetable/internal/wire/qcow2"
)

// A kept machine's folder is laid out as an image's, and needs nothing outside it:
//
//	kernel, modules/*   hard links to the image's
//	disk.0 ... disk.N   the layers; only the last changes, and the rest are hard links
//	memory/             if the machine was saved
//
// Every layer that is there counts, so adding one is a single rename.
const layerPrefix = "disk."

// sealAbove is the size from which a top layer is no longer copied into each
// snapshot, but shared with it. So copies are quick, and chains stay short.
const sealAbove = 64 << 20

func layerPath(dir string, n int) string { return filepath.Join(dir, layerPrefix+strconv.Itoa(n)) }

func layers(dir string) (paths []string) {
	for n := 0; ; n++ {
		if _, err := os.Lstat(layerPath(dir, n)); err != nil {
			return paths
		}
		paths = append(paths, layerPath(dir, n))
	}
}

// Keep is Start for a machine that can be opened again from dir alone.
func Keep(ctx context.Context, plan Plan, dir string) (*Machine, error) {
	lay := func(template ...string) error {
		below := append(plan.Image.Disks(), template...)
		if err := errors.Join(os.RemoveAll(dir), linkAll(plan.Image.Dir, below, dir), addLayer(layerPath(dir, len(below)), plan.Disk)); err != nil {
			return fmt.Errorf("cannot make the sandbox's disk: %w", err)
		}
		return nil
	}
	return restoreOrBoot(ctx, plan, func() (*Machine, error) {
		if err := lay(filepath.Join(plan.Template, overlayFile)); err != nil {
			return nil, err
		}
		return load(plan.keptIn(dir), plan.Template, layers(dir), func(m *Machine) error { return m.run(ctx, restoreHeadStart) })
	}, func(plan Plan) (*Machine, error) {
		if err := lay(); err != nil {
			return nil, err
		}
		return bootKept(ctx, plan.keptIn(dir))
	})
}

// Open starts the machine that is in dir: from its memory if that was saved, or else from its disk.
// The plan gives its shape. See driver.ErrUnloadable.
func Open(ctx context.Context, old Plan, dir string) (*Machine, error) {
	if len(layers(dir)) <= old.Image.Layers {
		return nil, fmt.Errorf("the sandbox's disk is missing from %s; `jetable restore` a snapshot, or `jetable rm` it", dir)
	}
	plan, err := NewPlan(ctx, old.Dirs, old.Shape)
	if err != nil {
		return nil, err
	}
	if plan = plan.keptIn(dir); IsSaved(dir) {
		return resume(ctx, plan)
	}
	return restoreOrBoot(ctx, plan, nil, func(plan Plan) (*Machine, error) { return bootKept(ctx, plan) })
}

// keptIn returns the plan with dir in place of its image's folder.
func (p Plan) keptIn(dir string) Plan {
	p.Image.Dir = dir
	return p
}

// keptHardware is the machine of a plan from keptIn. Its memory is a file of its own.
func (p Plan) keptHardware(ram *os.File) qemu.Config {
	config := p.hardware()
	config.Disks, config.Durable, config.OwnRAM = layers(p.Image.Dir), true, ram
	return config
}

func bootKept(ctx context.Context, plan Plan) (*Machine, error) {
	ram, err := newRAM(plan)
	if err != nil {
		return nil, err
	}
	m, err := Boot(ctx, plan, plan.Image.Dir, func(c *qemu.Config) { *c = plan.keptHardware(ram) })
	closeAfter(m, ram)
	return m, err
}

// linkAll fills dir with links to the given layers, and to all else that is in from.
func linkAll(from string, disks []string, dir string) error {
	err := filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := filepath.Join(dir, strings.TrimPrefix(path, from))
		switch {
		case entry.IsDir():
			return os.MkdirAll(target, 0o700)
		case strings.HasPrefix(entry.Name(), layerPrefix):
			return nil
		}
		return disk.Link(path, target)
	})
	for n, path := range disks {
		if err == nil {
			err = disk.Link(path, layerPath(dir, n))
		}
	}
	return err
}

func addLayer(path string, size int64) error {
	draft := path + ".new"
	_ = os.Remove(draft)
	if err := errors.Join(qcow2.Create(draft, size), disk.Sync(draft)); err != nil {
		return err
	}
	return errors.Join(os.Rename(draft, path), disk.Sync(filepath.Dir(path)))
}

func isLarge(path string) bool { return allocated(path) > sealAbove }

// allocated is the size of a file without its holes, or 0.
func allocated(path string) int64 {
	var stat syscall.Stat_t
	_ = syscall.Stat(path, &stat)
	return stat.Blocks * 512
}

// copyDisks makes to a machine's folder with these disks, whose top layer is small.
func copyDisks(from string, disks []string, to string) error {
	top := len(disks) - 1
	if err := linkAll(from, disks[:top], to); err != nil {
		return err
	}
	return disk.Copy(disks[top], layerPath(to, top))
}

// Copy makes to a copy of the machine in from, which is not running.
func Copy(plan Plan, from, to string) error {
	disks := layers(from)
	if len(disks) == 0 {
		return fmt.Errorf("the disk is missing from %s", from)
	}
	if isLarge(disks[len(disks)-1]) {
		if err := addLayer(layerPath(from, len(disks)), plan.Disk); err != nil {
			return err
		}
	}
	return copyDisks(from, layers(from), to)
}
