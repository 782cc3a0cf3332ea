package vm

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/hostmem"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wall/pages"
	"github.com/jetable/jetable/internal/wall/qemu"
)

// resume starts a machine from the memory that was saved in its folder.
func resume(ctx context.Context, plan Plan) (*Machine, error) {
	saved := filepath.Join(plan.Image.Dir, memoryDir)
	var used int64
	if !qemu.Shares() || !isUnpacked(filepath.Join(saved, unpackedFile), plan.Memory) {
		_, used, _ = pages.Measure(filepath.Join(saved, pagesFile)) // or it has none
	}
	if err := hostmem.Read().Check(plan.Memory, used+allocated(filepath.Join(saved, ramFile))+allocated(filepath.Join(saved, stateFile))); err != nil {
		return nil, err
	}
	var m *Machine
	plan, err := plan.fit(ctx, saved)
	if err == nil {
		m, err = load(ctx, plan, saved, plan.keptHardware(), true, func(*Machine) error { return nil })
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", driver.ErrUnloadable, err)
	}
	if err = ForgetMemory(plan.Image.Dir); err == nil {
		err = m.run(ctx, noRace)
	}
	if err != nil {
		return nil, m.Fail(fmt.Errorf("the machine did not resume, and will boot from its disk when it is next started: %w", err))
	}
	m.Resumed = true
	return m, nil
}

// fit returns the plan that loads the saved memory. Under another QEMU or on
// another computer it first runs the guest, on a disk that is thrown away.
func (p Plan) fit(ctx context.Context, saved string) (Plan, error) {
	header, err := readHeader(saved)
	switch {
	case err != nil:
		return p, err
	case header.Needs == needs(qemu.TCG):
		p.Accel = qemu.TCG
	case header.Needs != needs(p.Accel):
		return p, errors.New("it was saved by another version of jetable, or with another accelerator")
	}
	if monitor, err := p.monitor(); err != nil || monitor == header.SavedBy {
		return p, err
	}
	work, err := disk.NewWorkDir(filepath.Join(p.Image.Dir, "../work"))
	if err != nil {
		return p, err
	}
	defer work.Close()
	trial := p.keptHardware()
	trial.Disks, trial.Durable = append(trial.Disks, filepath.Join(work.Path, overlayFile)), false
	m, err := load(ctx, p, saved, trial, true, func(m *Machine) error { return m.run(ctx, restoreHeadStart) })
	if err == nil {
		m.end()
	}
	return p, err
}

// run starts a machine that was loaded, and returns when its guest has answered.
func (m *Machine) run(ctx context.Context, headStart time.Duration) error {
	if err := m.Resume(); err != nil {
		return err
	}
	return m.awaitAnswer(ctx, headStart)
}
