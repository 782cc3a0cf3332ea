package supervisor

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wire"
)

// An instance holds a machine and the parts that serve it. start sets them, and each is nil until then.
type instance struct {
	*supervisor
	spec Spec
	// life ends when the parts are closed.
	life context.Context
	end  func()

	receipt *receipt.Writer
	// leased is the receipt of a server's sandbox, which has only events: no turns, output or files.
	leased   *receipt.Writer
	events   event.Sink
	share    *share.Server
	gateway  *gateway.Gateway
	advice   advice
	bridged  sync.WaitGroup
	ports    ports
	machine  *driver.Running
	turns    turns
	throttle throttle

	exclusive []*os.File // locks
	// still thaws a guest that waits for its lease. Only tasks and finish use it.
	still func() error

	// origin is set while a sandbox that has one first starts, and lost has the files that it could not be shown.
	origin *Origin
	lost   []string

	started   bool        // it has all its parts
	committed bool        // its disk has become an image
	used      atomic.Bool // something may have written in the guest
	excused   atomic.Bool // the guest need not answer, since it is frozen or shutting down
}

func (s *supervisor) newInstance() *instance {
	in := &instance{supervisor: s, spec: s.given, events: event.Discard}
	in.life, in.end = context.WithCancel(s.ctx)
	return in
}

// start starts a new machine, or again the one in the sandbox's folder.
func (in *instance) start(again bool) (err error) {
	if again {
		if err := in.spec.checkFolders(); err != nil {
			return fmt.Errorf("cannot start %s: %w", in.spec.Name, err)
		}
	}
	// The wall takes longest, so the rest is made ready meanwhile.
	var starting sync.WaitGroup
	var machineErr error
	starting.Go(func() { in.machine, machineErr = in.startWall(in, in.interrupted, in.folder.file(machineDir), again) })
	for _, open := range []func() error{in.openReceipt, in.layOut, in.lockExclusive, in.lendLogin, in.openShare, in.openGateway} {
		if err == nil {
			err = open()
		}
	}
	Sweep(in.spec.Dirs)
	if starting.Wait(); err == nil && errors.Is(machineErr, driver.ErrUnloadable) {
		in.machine, machineErr = in.bootInstead(machineErr)
	}
	if err := errors.Join(err, machineErr); err != nil {
		return err
	}

	context.AfterFunc(in.killed, in.machine.Kill)
	go in.endWith("the gateway", func() error { return in.gateway.Serve(in.machine.Network) })
	if in.share != nil {
		go in.endWith("the share", func() error { return in.share.Serve(in.machine.Share) })
	}
	if err := in.setUpGuest(again); errors.Is(err, io.EOF) {
		return in.machine.Fail(errors.New("the machine stopped while it was being set up"))
	} else if err != nil {
		return in.machine.Fail(fmt.Errorf("cannot set up the sandbox: %w", err))
	}
	if err := in.publishAtStart(); err != nil {
		return err
	}
	in.started = true
	in.used.Store(again)
	go in.relaySSHAgent()
	go in.takeHints()
	in.openBridges()
	go in.keepTime()
	go in.endWhenSilent()
	go in.saveWhenIdle()
	go in.endWith("the guest's link", func() error {
		<-in.machine.Guest.Done()
		return errors.New("the guest broke the protocol")
	})
	return nil
}

func (in *instance) publishAtStart() (err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	wanted := in.spec.Publish
	if in.state.Published != nil {
		wanted = in.state.Published
	}
	in.record.Ports, err = in.publish(Ports{Add: wanted})
	return err
}

func (in *instance) setUpGuest(again bool) error {
	random := make([]byte, 16+64)
	rand.Read(random)
	in.mu.Lock()
	in.state.MachineID = cmp.Or(in.state.MachineID, hex.EncodeToString(random[:16]))
	setup := wire.Setup{
		Time: time.Now(), HostName: in.spec.Name, MachineID: in.state.MachineID, Entropy: random[16:],
		Files: in.spec.Files, Env: in.spec.Env, Alias: in.spec.Alias, Sockets: in.guestSockets(), Again: again, Resumed: in.machine.Resumed,
	}
	in.mu.Unlock()
	if in.origin != nil && in.origin.Warm && !in.origin.Live {
		setup.Replace = MainID
	} else if setup.Resumed {
		setup.Files = nil
	}
	for _, folder := range in.spec.Folders {
		setup.Folders = append(setup.Folders, folder.Guest)
	}
	return in.call(in.interrupted, wire.Request{Setup: &setup})
}

// endWith ends the sandbox when one of its parts stops serving.
func (in *instance) endWith(part string, serve func() error) {
	err := serve()
	select {
	case <-in.machine.Done(): // the cause, and reported as such
	case <-in.life.Done():
	case <-time.After(time.Second):
		in.requestStop(Stop{Code: StatusFailed, Reason: fmt.Sprintf("%s failed: %v", part, err)})
	}
}

// keepTime sets the guest's clock after the host has slept, or its own clock has
// jumped. Now and then it stores what a kept sandbox would lose in a crash.
func (in *instance) keepTime() {
	const period, storeEvery = 2 * time.Second, 15
	for last, n := time.Now().Round(0), 1; ; n++ {
		select {
		case <-in.life.Done():
			return
		case <-time.After(period):
		}
		now := time.Now().Round(0) // without the monotonic reading, which stands still in sleep
		if (now.Sub(last) - period).Abs() > time.Second {
			_ = in.call(in.life, wire.Request{Clock: &wire.Clock{Time: now}})
		}
		if last = now; n%storeEvery == 0 {
			in.storeState()
		}
	}
}

// noteState takes down what the next instance needs of this one's parts, and reports whether that has changed.
func (in *instance) noteState() bool {
	network := in.gateway.State()
	published, err := in.publish(Ports{})
	in.mu.Lock()
	defer in.mu.Unlock()
	before := in.state
	// One that failed to start has not published the ports that the next is to have.
	if in.state.Gateway = &network; err == nil && in.started && (published != nil || before.Published != nil || in.record.Ports != nil) {
		in.state.Published = append([]gateway.Publish{}, published...)
	}
	return !reflect.DeepEqual(before, in.state)
}

func (in *instance) storeState() {
	if in.spec.Keep && in.noteState() {
		_ = in.update(func() {}) // and again when it stops
	}
}

// closeParts closes all but the machine. exit is nil if the sandbox goes on.
func (in *instance) closeParts(exit *event.Exit) (err error) {
	in.end()
	in.closeTurns()
	if in.gateway != nil {
		if in.spec.Keep || exit == nil {
			in.noteState()
		}
		_ = in.gateway.Close()
	}
	in.ports.close()
	in.bridged.Wait()
	if in.share != nil {
		err = in.closeShare(exit != nil)
	}
	for _, lock := range in.exclusive {
		_ = lock.Close()
	}
	if exit != nil {
		in.events.Record(event.Event{Exit: exit})
	}
	if w := cmp.Or(in.receipt, in.leased); w != nil {
		if r := w.Receipt(); r.Trial && exit != nil {
			err = errors.Join(err, held.Drop(r.Dir))
		}
		err = errors.Join(err, w.Close())
	}
	return err
}
