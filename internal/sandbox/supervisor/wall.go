package supervisor

import (
	"context"
	"errors"
	"fmt"

	"github.com/jetable/jetable/internal/host/load"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/wall"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wire"
)

// startMachine starts the guest, whose files go in dir, or are there already if again is set.
func (in *instance) startMachine(ctx context.Context, dir string, again bool) (*driver.Running, error) {
	plan := in.spec.Machine
	if !again && !in.spec.Keep {
		plan.OftenCopied = in.spec.Agent != "" && !in.spec.brief()
		return wall.Start(ctx, plan, dir)
	}
	persister, err := wall.Persister(plan)
	switch {
	case err != nil:
		return nil, err
	case again:
		return persister.Open(ctx, plan, dir)
	}
	return persister.Keep(ctx, plan, dir)
}

// watch takes a guest that it cannot see to be busy.
func (in *instance) watch() func() load.State {
	if w, ok := in.machine.Process.(driver.Watcher); ok {
		return w.Watch()
	}
	return func() load.State { return load.Busy }
}

// explain names a fault of the wall's as the cause of an end, since whoever noticed first knows only that the machine is gone.
func (in *instance) explain(stop Stop) Stop {
	if in.machine != nil {
		if e, ok := in.machine.Process.(driver.Explainer); ok && e.Fault() != "" {
			stop.Code, stop.Reason = StatusFailed, e.Fault()
		}
	}
	return stop
}

// copyMachine copies the folder of a machine that is not running.
func copyMachine(spec Spec, from, to string) error {
	persister, err := wall.Persister(spec.Machine)
	if err != nil {
		return err
	}
	return persister.Copy(spec.Machine, from, to)
}

// hasMemory reports whether the machine in dir would resume, and not boot.
func hasMemory(dir string) bool {
	_, saved := wall.SavedBy(dir)
	return saved
}

func (in *instance) commit(c Commit) error {
	committer, ok := in.machine.Process.(driver.Committer)
	if !ok {
		return errors.New("only a virtual machine can become an image")
	}
	ctx, cancel := context.WithTimeout(in.killed, in.patience.commit)
	defer cancel()
	if err := in.machine.Guest.Call(ctx, wire.Request{Sync: &wire.Sync{Disk: true}}); err != nil {
		return fmt.Errorf("cannot write out the disk: %w", err)
	}
	overlays, err := committer.Commit()
	if err != nil {
		return err
	}
	plan := in.spec.Machine
	_, err = image.Store{Dir: in.spec.Dirs.Images()}.Extend(c.ID, plan.Image, overlays, plan.Disk, c.Note)
	in.committed = err == nil
	return err
}
