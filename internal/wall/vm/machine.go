package vm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/jetable/jetable/internal/gateway/ca"
	"github.com/jetable/jetable/internal/wall/qemu"
	"github.com/jetable/jetable/internal/wire"
	"github.com/jetable/jetable/internal/wire/qcow2"
)

// The files of a machine's folder, and of a template's.
const (
	overlayFile   = "disk"
	initramfsFile = "initramfs"
	ramFile       = "ram"
	stateFile     = "state"
)

// A Machine is a guest that is prepared, and waits for wire.Setup.
type Machine struct {
	*qemu.Machine
	Guest *wire.Client
	// Overlays are the disk's layers above the image's. The last takes the writes.
	Overlays []string
	// Resumed says that Open loaded saved memory. Lost says why it could not.
	Resumed bool
	Lost    error

	plan   Plan
	config qemu.Config
}

// errSilent means that the guest program never answered.
var errSilent = errors.New("the machine did not start")

func isSilent(err error) bool { return errors.Is(err, errSilent) }

// Start starts a machine whose own files go in dir.
func Start(ctx context.Context, plan Plan, dir string) (m *Machine, err error) {
	for try := 0; plan.Template != "" && try < 2; try++ { // the first QEMU may only have been killed
		if m, err := restore(plan, dir); err == nil {
			return m, nil
		}
	}
	err = orEmulate(&plan, func() error {
		m, err = Boot(ctx, plan, dir, nil)
		return err
	})
	if err == nil && plan.Template != "" { // so the fault was the template's, and not, say, a full disk's
		discardTemplate(plan.Template) // the next start saves a new one
	}
	return m, err
}

// Boot starts a machine from its disk alone. adjust, if not nil, may change its hardware.
func Boot(ctx context.Context, plan Plan, dir string, adjust func(*qemu.Config)) (m *Machine, err error) {
	err = despiteCrashes(plan.Accel, func() error {
		m, err = bootOnce(ctx, plan, dir, adjust)
		return err
	})
	return m, err
}

func bootOnce(ctx context.Context, plan Plan, dir string, adjust func(*qemu.Config)) (*Machine, error) {
	authority, err := ca.LoadOrCreate(plan.Dirs.CA())
	if err != nil {
		return nil, err
	}
	config := plan.hardware(filepath.Join(dir, overlayFile))
	config.Initramfs = filepath.Join(dir, initramfsFile)
	defer os.Remove(config.Initramfs)
	if err := writeInitramfs(config.Initramfs, plan); err != nil {
		return nil, err
	}
	if adjust != nil {
		adjust(&config)
	}
	m, err := launch(plan, config)
	if err != nil {
		return nil, err
	}

	first, cancel := context.WithTimeoutCause(ctx, patience(plan.Accel), errors.New("it stayed silent"))
	defer cancel()
	err = m.Guest.Call(first, wire.Request{Hello: &wire.Hello{Version: wire.Version}})
	if _, refused := errors.AsType[*wire.Refusal](err); err != nil && !refused && ctx.Err() == nil {
		return nil, m.Fail(fmt.Errorf("%w: %w", errSilent, err))
	}
	if err == nil {
		rest, cancel := context.WithTimeout(ctx, patience(qemu.TCG))
		defer cancel()
		err = m.Guest.Call(rest, wire.Request{Prepare: &wire.Prepare{
			UID: plan.UID, GID: plan.GID, Files: authority.GuestFiles(), EmulatedTemplate: config.WriteRAM && len(config.Extra) == 0 && plan.Accel == qemu.TCG,
		}})
	}
	if err != nil {
		return nil, m.Fail(fmt.Errorf("cannot prepare the machine: %w", err))
	}
	return m, nil
}

func restore(plan Plan, dir string) (*Machine, error) {
	state, err := os.Open(filepath.Join(plan.Template, stateFile))
	if err != nil {
		return nil, err
	}
	defer state.Close()
	config := plan.hardware(filepath.Join(plan.Template, overlayFile), filepath.Join(dir, overlayFile))
	config.RAM, config.Incoming = filepath.Join(plan.Template, ramFile), true
	if info, err := os.Stat(config.RAM); err != nil || info.Size() != plan.Memory {
		return nil, errors.New("the template's memory is damaged") // QEMU would make an empty one
	}
	m, err := launch(plan, config)
	if err != nil {
		return nil, err
	}
	if err = m.Load(state); err == nil {
		err = m.Resume()
	}
	if err != nil {
		return nil, m.Fail(err)
	}
	return m, nil
}

// launch starts QEMU: on a new overlay, unless the disk is one that is kept.
func launch(plan Plan, config qemu.Config) (*Machine, error) {
	if overlay := config.Disks[len(config.Disks)-1]; !config.Durable {
		_ = os.Remove(overlay)
		if err := qcow2.Create(overlay, plan.Disk); err != nil {
			return nil, err
		}
	}
	process, err := startQEMU(config)
	if err != nil {
		return nil, err
	}
	m := &Machine{Machine: process, Overlays: config.Disks[plan.Image.Layers:], plan: plan, config: config}
	if m.Guest, err = wire.Connect(process.Control); err != nil {
		return nil, m.Fail(err)
	}
	return m, nil
}

// Fail ends the machine, and returns err with what it last printed.
func (m *Machine) Fail(err error) error {
	select { // a QEMU that is failing says why
	case <-m.Done():
	case <-time.After(100 * time.Millisecond):
	}
	m.Kill()
	<-m.Done()
	if output := m.Output(); output != "" {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return err
}
