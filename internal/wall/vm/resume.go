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
	"github.com/jetable/jetable/internal/wall/qemu"
)

// resume starts a machine from the memory that was saved in its folder.
func resume(ctx context.Context, plan Plan) (*Machine, error) {
	saved := filepath.Join(plan.Image.Dir, memoryDir)
	if err := hostmem.Read().Check(plan.Memory, allocated(filepath.Join(saved, ramFile))+allocated(filepath.Join(saved, stateFile))); err != nil {
		return nil, err
	}
	var m *Machine
	plan, err := plan.fit(ctx, saved)
	if err == nil {
		m, err = load(plan, saved, layers(plan.Image.Dir), func(*Machine) error { return nil })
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
	m, err := load(p, saved, append(layers(p.Image.Dir), filepath.Join(work.Path, overlayFile)), func(m *Machine) error {
		return m.run(ctx, restoreHeadStart)
	})
	if err == nil {
		m.end()
	}
	return p, err
}

// load starts a kept machine from the memory in saved, and calls then while it is still stopped.
func load(plan Plan, saved string, disks []string, then func(*Machine) error) (*Machine, error) {
	state, err := os.Open(filepath.Join(saved, stateFile))
	if err != nil {
		return nil, err
	}
	defer state.Close()
	source, err := os.Open(filepath.Join(saved, ramFile))
	if err != nil && (saved == plan.Template || !errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	var ram *os.File
	if source != nil {
		defer source.Close()
		if info, err := source.Stat(); err != nil || info.Size() != plan.Memory {
			return nil, errDamaged
		}
		if ram, err = newRAM(plan); err != nil {
			return nil, err
		}
	}
	config := plan.keptHardware(ram)
	config.Durable = len(disks) == len(config.Disks) // one more is a trial's
	config.Disks, config.Board, config.Incoming = disks, qemu.BoardOf(state), true
	m, err := launch(plan, config, func(m *Machine) error {
		if source != nil { // while QEMU starts, which does not touch the memory
			if err := nofollow.Copy(ram, source); err != nil {
				return err
			}
		}
		if err := m.Load(state); err != nil {
			return err
		}
		return then(m)
	})
	closeAfter(m, ram)
	return m, err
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
		}
		_ = ram.Close()
	}()
}

// newRAM returns a file with no name to hold a machine's memory. Unlike a
// private mapping, it can be copied without reading the pages that are not in use.
func newRAM(plan Plan) (*os.File, error) {
	f, err := namelessFile(plan.Image.Dir)
	if err == nil {
		err = f.Truncate(plan.Memory)
	}
	if err != nil {
		_ = f.Close()
		return nil, fmt.Errorf("cannot make the machine's memory: %w", err)
	}
	return f, nil
}
