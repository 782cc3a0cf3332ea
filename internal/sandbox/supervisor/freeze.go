package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wire"
)

func (in *instance) saver() (driver.Saver, error) {
	if w, ok := in.machine.Process.(driver.Saver); ok {
		return w, nil
	}
	return nil, errors.New("only a sandbox in a virtual machine can be saved while it runs")
}

// freeze stops the guest with nothing under way between it and the share.
func (in *instance) freeze(w driver.Saver) (thaw func() error, err error) {
	ctx, cancel := in.patiently(in.interrupted)
	defer cancel()
	var run func() error
	if err = in.machine.Guest.Call(ctx, wire.Request{Pause: &wire.Pause{}}); err == nil {
		run, err = w.Freeze(ctx)
	}
	if err != nil {
		in.resume()
		return nil, fmt.Errorf("cannot pause the guest: %w", cmp.Or(context.Cause(ctx), err))
	}
	in.excused.Store(true)
	return func() error {
		err := run()
		in.excused.Store(false)
		select {
		case resumed := <-in.resume():
			return cmp.Or(err, resumed)
		case <-in.interrupted.Done():
			return err
		}
	}, nil
}

// resume ends a Pause, even if nobody waits for that: a guest needs its share to shut down.
func (in *instance) resume() <-chan error {
	result := make(chan error, 1)
	go func() { result <- in.call(context.Background(), wire.Request{Resume: &wire.Resume{Time: time.Now()}}) }()
	return result
}

func (in *instance) capture(machine, holder string) (moment, error) {
	return in.captureThen(in.killed, machine, holder, func(thaw func() error) error { return thaw() })
}

// captureThen calls taken, if it froze the guest, as soon as that may run again.
func (in *instance) captureThen(ctx context.Context, machine, holder string, taken func(thaw func() error) error) (m moment, err error) {
	w, err := in.saver()
	if err != nil {
		return m, err
	}
	err = w.CopyTo(ctx, machine, func(take func() error) error {
		if in.share != nil { // so that the mark that counts has little left to do
			if _, err := in.markShare(); err != nil {
				return err
			}
		}
		thaw, err := in.freeze(w)
		if err != nil {
			return err
		}
		m, err = in.copyFrozen(take, holder)
		return errors.Join(err, taken(thaw))
	})
	return m, err
}

func (in *instance) copyFrozen(take func() error, holder string) (m moment, err error) {
	if in.share != nil {
		if m.Mark, err = in.markShare(); err != nil {
			return m, err
		}
	}
	err = errors.Join(take(), copyHeld(in.spec.Dirs, in.state.Receipt, holder))
	m.Command = in.savedCommand()
	return m, err
}

// markShare gives up on a guest that said it had paused, and left the share waiting to write to it.
func (in *instance) markShare() (journal.Mark, error) {
	var mark journal.Mark
	marked := make(chan error, 1)
	go func() {
		var err error
		mark, err = in.share.MarkAll()
		marked <- err
	}()
	select {
	case err := <-marked:
		return mark, err
	case <-in.interrupted.Done():
		return 0, errStopping
	case <-time.After(in.patience.mark):
		return 0, errors.New("the guest has stopped reading from its shared folders")
	}
}

// hibernate saves a kept sandbox and kills its machine, or leaves it running.
func (in *instance) hibernate() error {
	if !in.spec.Keep {
		return fmt.Errorf("%s was started without --keep, so it cannot be saved; `jetable fork %[1]s NEW` makes a copy that is kept", in.spec.Name)
	}
	w, err := in.saver()
	if err != nil {
		return err
	}
	thaw, err := in.freeze(w)
	if err != nil {
		return err
	}
	c := in.savedCommand()
	in.noteState()
	if err = in.update(func() { in.state.Command = c }); err == nil {
		err = w.Hibernate(in.killed)
	}
	if err != nil {
		if stuck := thaw(); stuck != nil {
			return fmt.Errorf("cannot save %s: %w\nnor can it go on running: %w", in.spec.Name, err, stuck)
		}
		return fmt.Errorf("cannot save %s, which goes on running: %w", in.spec.Name, err)
	}
	in.killMachine()
	return nil
}
