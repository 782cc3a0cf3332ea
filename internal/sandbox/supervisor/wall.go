package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/jetable/jetable/internal/host/load"
	"github.com/jetable/jetable/internal/image"
	enclosure "github.com/jetable/jetable/internal/wall"
	"github.com/jetable/jetable/internal/wall/vm"
	"github.com/jetable/jetable/internal/wire"
)

// A machine is a guest program behind some wall, and its streams.
type machine struct {
	wall
	Guest          *wire.Client
	Share, Network *net.UnixConn
	// resumed says that the guest has its processes from an earlier start.
	resumed bool
	// notice is for the user.
	notice string
}

// A wall holds a guest.
type wall interface {
	Pid() int
	// Done is closed when the guest has ended.
	Done() <-chan struct{}
	// Kill ends the guest at once.
	Kill()
	// Fail kills the guest, and returns err with what might explain it.
	Fail(err error) error
}

// A watcher is a wall whose process is the whole guest, so that the host can see what that is doing.
type watcher interface {
	// Watch returns a function that says what the guest has done since the last call.
	Watch() func() load.State
}

// watch takes a guest that it cannot see to be busy.
func (m *machine) watch() func() load.State {
	if w, ok := m.wall.(watcher); ok {
		return w.Watch()
	}
	return func() load.State { return load.Busy }
}

// A saver is a wall that can save its guest, processes included.
type saver interface {
	// Freeze stops the guest until thaw. The other two need it frozen.
	Freeze(ctx context.Context) (thaw func() error, err error)
	// CopyTo makes a machine's folder that starts as the guest is now.
	CopyTo(dir string) error
	// Hibernate makes the guest's own folder start so. The guest must then be killed.
	Hibernate() error
}

// Isolation names the sandbox's wall.
func (s Spec) Isolation() string {
	if s.Wall == nil {
		return "vm"
	}
	return string(s.Wall.Kind)
}

// startMachine starts the guest, whose files go in dir, or are there already if again is set.
func (in *instance) startMachine(ctx context.Context, dir string, again bool) (*machine, error) {
	if in.spec.Wall != nil {
		e, err := enclosure.Start(*in.spec.Wall, dir)
		if err != nil {
			return nil, err
		}
		return &machine{wall: e, Guest: e.Guest, Share: e.Share, Network: e.Network}, nil
	}
	start := vm.Start
	if again {
		start = vm.Open
	} else if in.spec.Keep {
		start = vm.Keep
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	v, err := start(ctx, in.spec.Machine, dir)
	if err != nil {
		return nil, err
	}
	return &machine{wall: v, Guest: v.Guest, Share: v.Share, Network: v.Network, resumed: v.Resumed, notice: v.Notice()}, nil
}

// copyMachine copies the folder of a machine that is not running.
func copyMachine(spec Spec, from, to string) error { return vm.Copy(spec.Machine, from, to) }

// hasMemory reports whether the machine in dir would resume, and not boot.
func hasMemory(dir string) bool { return vm.IsSaved(dir) }

func (in *instance) commit(c Commit) error {
	v, ok := in.machine.wall.(*vm.Machine)
	if !ok {
		return errors.New("only a virtual machine can become an image")
	}
	ctx, cancel := context.WithTimeout(in.killed, in.patience.commit)
	defer cancel()
	if err := v.Guest.Call(ctx, wire.Request{Sync: &wire.Sync{Disk: true}}); err != nil {
		return fmt.Errorf("cannot write out the disk: %w", err)
	}
	if err := v.Pause(); err != nil {
		return err
	}
	v.Kill()
	<-v.Done()
	plan := in.spec.Machine
	_, err := image.Store{Dir: in.spec.Dirs.Images()}.Extend(c.ID, plan.Image, v.Overlays, plan.Disk, c.Note)
	return err
}
