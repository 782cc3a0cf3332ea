package vm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/hostmem"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wall/pages"
	"github.com/jetable/jetable/internal/wall/qemu"
)

// resume starts a machine from the memory that was saved in its folder.
func resume(ctx context.Context, plan Plan) (*Machine, error) {
	saved := filepath.Join(plan.Image.Dir, memoryDir)
	_, used, _ := pages.Measure(filepath.Join(saved, pagesFile)) // or it has none
	if err := hostmem.Read().Check(plan.Memory, used+allocated(filepath.Join(saved, ramFile))+allocated(filepath.Join(saved, stateFile))); err != nil {
		return nil, err
	}
	var m *Machine
	plan, err := plan.fit(ctx, saved)
	if err == nil {
		m, err = load(ctx, plan, saved, plan.keptHardware(), func(*Machine) error { return nil })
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
	m, err := load(ctx, p, saved, trial, func(m *Machine) error { return m.run(ctx, restoreHeadStart) })
	if err == nil {
		m.end()
	}
	return p, err
}

// load starts a machine from the memory in saved, and calls then while it is still stopped.
func load(ctx context.Context, plan Plan, saved string, config qemu.Config, then func(*Machine) error) (*Machine, error) {
	state, err := os.Open(filepath.Join(saved, stateFile))
	if err != nil {
		return nil, err
	}
	defer state.Close()
	size, err := sizeOfRAM(saved)
	switch {
	case errors.Is(err, fs.ErrNotExist) && saved != plan.Template: // it is in the state
	case err != nil:
		return nil, err
	case size != plan.Memory:
		return nil, errDamaged
	default:
		if config.OwnRAM, err = newRAM(plan, filepath.Dir(config.Disks[len(config.Disks)-1])); err != nil {
			return nil, err
		}
	}
	config.Board, config.Incoming = qemu.BoardOf(state), true
	m, err := launch(plan, config, func(m *Machine) error {
		if config.OwnRAM != nil { // while QEMU starts, which does not touch the memory
			if err := m.fillRAM(ctx, saved); err != nil {
				return err
			}
		}
		if err := m.Load(state); err != nil {
			return err
		}
		return then(m)
	})
	closeAfter(m, config.OwnRAM)
	return m, err
}

func sizeOfRAM(saved string) (int64, error) {
	if info, err := os.Stat(filepath.Join(saved, ramFile)); err == nil {
		return info.Size(), nil
	}
	size, _, err := pages.Measure(filepath.Join(saved, pagesFile))
	return size, err
}

func (m *Machine) fillRAM(ctx context.Context, saved string) error {
	if whole, err := os.Open(filepath.Join(saved, ramFile)); err == nil {
		defer whole.Close()
		return nofollow.Copy(m.config.OwnRAM, whole)
	}
	if err := m.past.open(m.plan.Image.Dir); err != nil {
		return err
	}
	return m.past.ram.Load(ctx, filepath.Join(saved, pagesFile), m.config.OwnRAM)
}

// run starts a machine that was loaded, and returns when its guest has answered.
func (m *Machine) run(ctx context.Context, headStart time.Duration) error {
	if err := m.Resume(); err != nil {
		return err
	}
	return m.awaitAnswer(ctx, headStart)
}

// closeAfter frees a machine's memory when it has ended, or at once if m is nil.
func closeAfter(m *Machine, ram *os.File) {
	go func() {
		if m != nil {
			<-m.Done()
			m.past.close()
		}
		_ = ram.Close()
	}()
}

// newRAM returns a file with no name to hold a machine's memory. Unlike a
// private mapping, it can be copied without reading the pages that are not in use.
func newRAM(plan Plan, dir string) (*os.File, error) {
	f, err := namelessFile(dir)
	if err == nil {
		err = f.Truncate(plan.Memory)
	}
	if err != nil {
		_ = f.Close()
		return nil, fmt.Errorf("cannot make the machine's memory: %w", err)
	}
	return f, nil
}
