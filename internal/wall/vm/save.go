package vm

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/wall/qemu"
)

// Freeze stops the machine where another host could take it over, until thaw is called.
func (m *Machine) Freeze(ctx context.Context) (thaw func() error, err error) {
	// The guest must have read whole segments, or it would take the next host's first bytes for the rest of one.
	held := make(chan func(), 1)
	go func() { held <- m.Guest.Hold() }()
	var release func()
	select {
	case release = <-held:
	case <-ctx.Done():
		go func() { (<-held)() }()
		return nil, context.Cause(ctx)
	}
	for !drained(m.Control) && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	if err = context.Cause(ctx); err == nil {
		err = m.Pause()
	}
	if err != nil {
		release()
		return nil, err
	}
	return func() error {
		defer release()
		return m.ResumeSaved()
	}, nil
}

// CopyTo makes dir a copy of the machine, memory included. It calls frozen once, which must freeze
// the machine and call take. That only sets aside the last changes: all else is done before and after.
func (m *Machine) CopyTo(ctx context.Context, dir string, frozen func(take func() error) error) error {
	err := m.past.open(m.dir())
	if err != nil {
		return err
	}
	defer m.past.unstage()
	if err = m.stageRAM(ctx); err == nil && !m.plan.shouldSeal(m.config.Disks) {
		err = m.stageDisk(ctx)
	}
	if err != nil {
		return err
	}
	memory := filepath.Join(dir, memoryDir)
	err = frozen(func() error {
		if m.plan.shouldSeal(m.config.Disks) {
			if err := m.seal(); err != nil {
				return err
			}
		}
		if err := m.stageDisk(ctx); err != nil {
			return err
		}
		return m.takeMemory(ctx, memory)
	})
	if err == nil {
		err = m.linkBelow(dir)
	}
	if err == nil {
		err = m.past.disk.Save(ctx, layerPath(dir, len(m.config.Disks)-1))
	}
	if err != nil {
		return err
	}
	return m.saveMemory(ctx, memory)
}

// Hibernate saves a kept, frozen machine's memory beside its disk. If it
// succeeds, the machine must be killed and not thawed.
func (m *Machine) Hibernate(ctx context.Context) error {
	err := m.past.open(m.dir())
	if err != nil {
		return err
	}
	defer m.past.unstage()
	work, err := disk.NewWorkDir(filepath.Join(filepath.Dir(m.dir()), "work"))
	if err != nil {
		return err
	}
	defer work.Close()
	if err := m.takeMemory(ctx, work.Path); err != nil {
		return err
	}
	if err := m.saveMemory(ctx, work.Path); err != nil {
		return err
	}
	return work.Commit(filepath.Join(m.dir(), memoryDir))
}

func (m *Machine) stageRAM(ctx context.Context) error {
	if m.config.OwnRAM != nil {
		return m.past.ram.Stage(ctx, m.config.OwnRAM)
	} else if mapped := m.mapped(); mapped != nil {
		if err := m.past.ram.StageMapped(ctx, mapped); err != nil {
			return err
		}
		return m.Ping() // had QEMU been killed meanwhile, the pages that the kernel took back would have passed for the base's
	}
	return nil
}

func (m *Machine) stageDisk(ctx context.Context) error {
	top, err := os.Open(m.top())
	if err != nil {
		return err
	}
	defer top.Close()
	return m.past.disk.Stage(ctx, top)
}

// takeMemory is the part of saving memory that needs the machine frozen.
func (m *Machine) takeMemory(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	state, err := os.OpenFile(filepath.Join(dir, stateFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer state.Close()
	if err := m.saveState(state); err != nil {
		return err
	}
	return m.stageRAM(ctx) // only now, since a device may finish a transfer as it is saved
}

func (m *Machine) saveState(state *os.File) error {
	if m.mapped() != nil {
		if err := m.SaveDevices(state, m.origin.preamble); !errors.Is(err, qemu.ErrOpaque) {
			return err
		}
		m.origin.mapped = nil
	}
	return m.Save(state)
}

func (m *Machine) saveMemory(ctx context.Context, dir string) error {
	if m.config.OwnRAM != nil || m.mapped() != nil {
		if err := m.past.ram.Save(ctx, filepath.Join(dir, pagesFile)); err != nil {
			return err
		}
	}
	return m.plan.writeHeader(dir, m.origin.template)
}
