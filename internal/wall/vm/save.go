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
	"github.com/jetable/jetable/internal/wire"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

// A machine's saved memory is laid out as a template's. It has no RAM file if
// the machine had none of its own: the memory is then part of the state.
const (
	memoryDir     = "memory"
	memoryFile    = "memory.json"
	memoryVersion = 1
)

// memoryHeader says what saved memory can be loaded into.
type memoryHeader struct {
	Version int    `json:"version"`
	Needs   string `json:"needs"`
}

func (p Plan) needs() string {
	return fmt.Sprint(p.hardware().Fingerprint(), " wire ", wire.Version, " share ", fsproto.Version)
}

// IsSaved reports whether the machine in dir will resume with its processes.
func IsSaved(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, memoryDir, memoryFile))
	return err == nil
}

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
	if err := m.Hurry(); err != nil {
		return err
	}
	if err := m.Save(state); err != nil {
		return fmt.Errorf("%w; is the disk full?", err)
	}
	if m.config.OwnRAM != nil {
		if err := nofollow.CopyOut(filepath.Join(dir, ramFile), m.config.OwnRAM); err != nil {
			return err
		}
	}
	return disk.WriteJSON(filepath.Join(dir, memoryFile), memoryHeader{memoryVersion, m.plan.needs()})
}

// resume loads the memory that was saved in dir, and leaves the machine stopped.
func resume(plan Plan, dir string) (*Machine, error) {
	header, err := disk.ReadJSON[memoryHeader](filepath.Join(dir, memoryDir, memoryFile), memoryVersion)
	if err != nil {
		return nil, err
	}
	if header.Needs != plan.needs() {
		return nil, errors.New("it was saved by another version of jetable, or with another accelerator")
	}
	m, err := load(plan, filepath.Join(dir, memoryDir))
	if err != nil {
		return nil, err
	}
	if err := ForgetMemory(dir); err != nil {
		return nil, m.Fail(err)
	}
	m.Resumed = true
	return m, nil
}

// ForgetMemory removes the saved memory. It must come before the first write to the disk, which the memory would contradict.
func ForgetMemory(dir string) error {
	saved := filepath.Join(dir, memoryDir)
	if err := errors.Join(os.Remove(filepath.Join(saved, memoryFile)), disk.Sync(saved)); err != nil {
		return err
	}
	return os.RemoveAll(saved)
}

// load starts a kept machine from the memory in saved, and leaves it stopped.
func load(plan Plan, saved string) (*Machine, error) {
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
			return nil, errors.New("the saved memory is damaged")
		}
		if ram, err = newRAM(plan); err != nil {
			return nil, err
		}
	}
	config := plan.keptHardware(ram)
	config.Incoming = true
	m, err := launch(plan, config)
	if closeAfter(m, ram); err != nil {
		return nil, err
	}
	if source != nil { // while QEMU starts, which does not touch the memory
		err = nofollow.Copy(ram, source)
	}
	if err == nil {
		err = m.Load(state)
	}
	if err != nil {
		return nil, m.Fail(err)
	}
	return m, nil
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

// run starts a machine that was loaded.
func (m *Machine) run() error {
	if err := m.Resume(); err != nil {
		return m.Fail(err)
	}
	return nil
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
