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
	"github.com/jetable/jetable/internal/host/nofollow"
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

// CopyTo makes dir a copy of the frozen machine, memory included.
func (m *Machine) CopyTo(dir string) error {
	disks := m.config.Disks
	if top := disks[len(disks)-1]; isLarge(top) {
		layer := layerPath(filepath.Dir(top), len(disks))
		if err := addLayer(layer, m.plan.Disk); err != nil {
			return err
		}
		if err := m.AddLayer(len(disks), layer, m.config.Durable); err != nil {
			return errors.Join(err, os.Remove(layer))
		}
		m.config.Disks, m.Overlays = append(disks[:len(disks):len(disks)], layer), append(m.Overlays, layer)
	}
	if err := copyDisks(m.plan.Image.Dir, m.config.Disks, dir); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("its image or template has been removed, and only a sandbox started with --keep has its own: %w", err)
	} else if err != nil {
		return err
	}
	return m.writeMemory(filepath.Join(dir, memoryDir))
}

// Hibernate saves a kept, frozen machine's memory beside its disk. If it
// succeeds, the machine must be killed and not thawed.
func (m *Machine) Hibernate() error {
	dir := m.plan.Image.Dir
	work, err := disk.NewWorkDir(filepath.Join(filepath.Dir(dir), "work"))
	if err != nil {
		return err
	}
	defer work.Close()
	if err := m.writeMemory(work.Path); err != nil {
		return err
	}
	return work.Commit(filepath.Join(dir, memoryDir))
}

func (m *Machine) writeMemory(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	state, err := os.OpenFile(filepath.Join(dir, stateFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer state.Close()
	if err := m.Save(state); err != nil {
		return err
	}
	if m.config.OwnRAM != nil {
		if err := nofollow.CopyOut(filepath.Join(dir, ramFile), m.config.OwnRAM); err != nil {
			return err
		}
	}
	return m.plan.writeHeader(dir)
}
