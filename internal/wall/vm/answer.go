package vm

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/wall/qemu"
	"github.com/jetable/jetable/internal/wire"
)

// No deadline tells a guest that hangs from one on a busy computer. So one that is slow to
// answer is raced against an emulated boot, which on any computer is the slowest way to start.
const (
	// patience is how long a guest has for each step of its start, whatever the race says.
	patience = 5 * time.Minute
	// The head starts allow for files that have yet to be read from a slow disk.
	bootHeadStart    = 30 * time.Second
	restoreHeadStart = 15 * time.Second
	// noRace is the head start of a guest that is worth waiting for, or is itself an emulated boot.
	noRace = 2 * patience
)

// The ways in which a guest fails to answer.
var (
	errEnded  = errors.New("it ended")
	errSilent = errors.New("it stayed silent")
	errOutrun = errors.New("it stayed silent, while an emulated machine booted")
)

// awaitAnswer returns once the guest program has answered.
func (m *Machine) awaitAnswer(ctx context.Context, headStart time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errSilent)
	defer cancel()
	return race(ctx, headStart, m.plan.bootEmulated, func(ctx context.Context) error {
		err := m.Guest.Call(ctx, wire.Request{Hello: &wire.Hello{Version: wire.Version}})
		if _, refused := errors.AsType[*wire.Refusal](err); err == nil || refused {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return errEnded
	})
}

// race calls ask, and rival after the head start. If rival succeeds first, ask's context ends with errOutrun.
func race(ctx context.Context, headStart time.Duration, rival, ask func(context.Context) error) error {
	var racing sync.WaitGroup
	defer racing.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	racing.Go(func() {
		select {
		case <-ctx.Done():
		case <-time.After(headStart):
			if rival(ctx) == nil {
				end(errOutrun)
			}
		}
	})
	return ask(ctx)
}

// bootEmulated boots a small copy of the plan's image as far as its first answer, and throws it away.
func (p Plan) bootEmulated(ctx context.Context) error {
	work, err := disk.NewWorkDir(filepath.Join(p.Dirs.Templates(), "work"))
	if err != nil {
		return err
	}
	defer work.Close()
	p.Accel, p.CPUs, p.Memory = qemu.TCG, 1, MinMemory
	m, err := bootToAnswer(ctx, p, work.Path, nil)
	if err != nil {
		return fmt.Errorf("by emulation: %w", err)
	}
	m.end()
	return nil
}
