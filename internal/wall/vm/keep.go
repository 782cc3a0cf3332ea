package vm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jetable/jetable/internal/wall/qemu"
)

// A kept machine's folder is laid out as an image's, and needs nothing outside it:
//
//	kernel, modules/*   hard links to the image's
//	disk.0 ... disk.N   the layers; only the last changes, and the rest are hard links
//	memory/             if the machine was saved
//
// Every layer that is there counts, so adding one is a single rename. In a copy of a
// running machine the last is saved as pages, and is unpacked before it is used.
const layerPrefix = "disk."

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
		kept := plan.keptIn(dir)
		return load(ctx, kept, plan.Template, kept.keptHardware(), true, func(m *Machine) error { return m.run(ctx, restoreHeadStart) })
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
	top := layerPath(dir, len(layers(dir))-1)
	if err := unpackLayer(ctx, top, top); err != nil {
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

// keptHardware is the machine of a plan from keptIn.
func (p Plan) keptHardware() qemu.Config {
	config := p.hardware()
	config.Disks, config.Durable = layers(p.Image.Dir), true
	return config
}

func bootKept(ctx context.Context, plan Plan) (*Machine, error) {
	return bootWithOwnRAM(ctx, plan, plan.Image.Dir, plan.keptHardware())
}

func bootWithOwnRAM(ctx context.Context, plan Plan, dir string, config qemu.Config) (m *Machine, err error) {
	if config.OwnRAM, err = newRAM(plan, dir, nil); err != nil {
		return nil, err
	}
	m, err = Boot(ctx, plan, dir, func(c *qemu.Config) { *c = config })
	closeAfter(m, func() { _ = config.OwnRAM.Close() })
	return m, err
}
