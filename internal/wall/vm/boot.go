package vm

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/jetable/jetable/internal/gateway/ca"
	"github.com/jetable/jetable/internal/wall/qemu"
	"github.com/jetable/jetable/internal/wire"
)

// Boot starts a machine from its disk alone. adjust, if not nil, may change its hardware.
func Boot(ctx context.Context, plan Plan, dir string, adjust func(*qemu.Config)) (m *Machine, err error) {
	authority, err := ca.LoadOrCreate(plan.Dirs.CA())
	if err != nil {
		return nil, err
	}
	err = despiteCrashes(plan.Accel, func() error {
		if m, err = bootToAnswer(ctx, plan, dir, adjust); err != nil {
			return err
		}
		return m.prepare(ctx, authority.GuestFiles())
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

func bootToAnswer(ctx context.Context, plan Plan, dir string, adjust func(*qemu.Config)) (*Machine, error) {
	config := plan.hardware(filepath.Join(dir, overlayFile))
	if adjust != nil {
		adjust(&config)
	}
	config.Initramfs = filepath.Join(dir, initramfsFile)
	defer os.Remove(config.Initramfs)
	if err := writeInitramfs(config.Initramfs, plan); err != nil {
		return nil, err
	}
	headStart := bootHeadStart
	if plan.Accel == qemu.TCG || plan.PC != nil {
		headStart = noRace
	}
	return launch(plan, config, func(m *Machine) error {
		if err := m.awaitAnswer(ctx, headStart); err != nil {
			return fmt.Errorf("the machine did not start: %w", err)
		}
		return nil
	})
}

func (m *Machine) prepare(ctx context.Context, files []wire.File) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*patience, errSilent)
	defer cancel()
	err := m.Guest.Call(ctx, wire.Request{Prepare: &wire.Prepare{
		UID: m.plan.UID, GID: m.plan.GID, Files: files, EmulatedTemplate: m.config.RAM != "" && len(m.config.Extra) == 0 && m.plan.Accel == qemu.TCG,
	}})
	if err != nil {
		return m.Fail(fmt.Errorf("cannot prepare the machine: %w", err))
	}
	return nil
}

// maxBoots leaves one failure in a million, where one boot in ten crashes.
const maxBoots = 6

// despiteCrashes repeats an emulated boot whose kernel crashed. A kernel rewrites its own code as it starts,
// and QEMU 7 can go on running what another processor translated meanwhile: a breakpoint that is no longer there.
func despiteCrashes(accel qemu.Accel, boot func() error) (err error) {
	for range maxBoots {
		if err = boot(); err == nil || accel != qemu.TCG || !strings.Contains(err.Error(), "Kernel panic - not syncing: Fatal exception") {
			break
		}
	}
	return err
}
