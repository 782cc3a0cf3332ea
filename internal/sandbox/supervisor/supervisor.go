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
	"time"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wire"
)

// How long the guest has to answer, on a host that may be very busy.
const (
	setupPatience = 2 * time.Minute
	syncPatience  = 5 * time.Second
)

// A supervisor holds a machine and the parts that serve it. start sets them, and each is nil until then.
type supervisor struct {
	*keeper
	spec Spec
	// life ends when the parts are closed.
	life context.Context
	end  func()

	receipt *receipt.Writer
	events  event.Sink
	share   *share.Server
	gateway *gateway.Gateway
	ports   ports
	machine *machine

	exclusive []*os.File // locks
}

func (k *keeper) newSupervisor() *supervisor {
	s := &supervisor{keeper: k, spec: k.given, events: event.Discard}
	s.life, s.end = context.WithCancel(k.ctx)
	return s
}

// start starts a new machine, or again the one in the sandbox's folder.
func (s *supervisor) start(again bool) (err error) {
	if again {
		if err := s.spec.checkFolders(); err != nil {
			return err
		}
	}
	// QEMU takes longest, so the rest is made ready meanwhile.
	var starting sync.WaitGroup
	var machineErr error
	starting.Go(func() { s.machine, machineErr = s.startMachine(s.life, s.folder.file(machineDir), again) })
	for _, open := range []func() error{s.openReceipt, s.lockExclusive, s.openShare, s.openGateway} {
		if err == nil {
			err = open()
		}
	}
	Sweep(s.spec.Dirs)
	starting.Wait()
	if err := errors.Join(err, machineErr); err != nil {
		return err
	}

	go s.endWith("the gateway", func() error { return s.gateway.Serve(s.machine.Network) })
	if s.share != nil {
		go s.endWith("the share", func() error { return s.share.Serve(s.machine.Share) })
	}
	if err := s.setUpGuest(again); errors.Is(err, io.EOF) {
		return s.machine.Fail(errors.New("the machine stopped while it was being set up"))
	} else if err != nil {
		return s.machine.Fail(fmt.Errorf("cannot set up the sandbox: %w", err))
	}
	if err := s.publishAtStart(); err != nil {
		return err
	}
	go s.relaySSHAgent()
	go s.keepTime()
	go s.saveWhenIdle()
	go s.endWith("the guest's link", func() error {
		<-s.machine.Guest.Done()
		return errors.New("the guest broke the protocol")
	})
	return nil
}

func (s *supervisor) publishAtStart() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wanted := s.spec.Publish
	if s.state.Published != nil {
		wanted = s.state.Published
	}
	s.record.Ports, err = s.publish(Ports{Add: wanted})
	return err
}

func (s *supervisor) setUpGuest(again bool) error {
	random := make([]byte, 16+64)
	rand.Read(random)
	s.mu.Lock()
	s.state.MachineID = cmp.Or(s.state.MachineID, hex.EncodeToString(random[:16]))
	setup := wire.Setup{
		Time: time.Now(), HostName: s.spec.Name, MachineID: s.state.MachineID, Entropy: random[16:],
		Files: s.spec.Files, Env: s.spec.Env, Alias: s.spec.Alias, Sockets: s.guestSockets(), Again: again, Resumed: s.machine.resumed,
	}
	s.mu.Unlock()
	if setup.Resumed {
		setup.Files = nil
	}
	for _, folder := range s.spec.Folders {
		setup.Folders = append(setup.Folders, folder.Guest)
	}
	ctx, cancel := context.WithTimeout(s.life, setupPatience)
	defer cancel()
	return s.machine.Guest.Call(ctx, wire.Request{Setup: &setup})
}

// endWith ends the sandbox when one of its parts stops serving.
func (s *supervisor) endWith(part string, serve func() error) {
	err := serve()
	select {
	case <-s.machine.Done(): // the cause, and reported as such
	case <-time.After(time.Second):
		s.requestStop(Stop{Code: StatusFailed, Reason: fmt.Sprintf("%s failed: %v", part, err)})
	}
}

// keepTime sets the guest's clock after the host has slept, or its own clock has
// jumped. Now and then it stores what a kept sandbox would lose in a crash.
func (s *supervisor) keepTime() {
	const period, storeEvery = 2 * time.Second, 15
	for last, n := time.Now().Round(0), 1; ; n++ {
		if time.Sleep(period); s.life.Err() != nil {
			return
		}
		now := time.Now().Round(0) // without the monotonic reading, which stands still in sleep
		if (now.Sub(last) - period).Abs() > time.Second {
			_ = s.machine.Guest.Call(s.life, wire.Request{Clock: &wire.Clock{Time: now}})
		}
		if last = now; n%storeEvery == 0 {
			s.storeState()
		}
	}
}

// noteState takes down what the next supervisor needs of this one's parts, and reports whether that has changed.
func (s *supervisor) noteState() bool {
	network := s.gateway.State()
	published, err := s.publish(Ports{})
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.state
	if s.state.Gateway = &network; err == nil && (published != nil || before.Published != nil || s.record.Ports != nil) {
		s.state.Published = append([]gateway.Publish{}, published...)
	}
	return !reflect.DeepEqual(before, s.state)
}

func (s *supervisor) storeState() {
	if s.spec.Keep && s.noteState() {
		_ = s.update(func() {}) // and again when it stops
	}
}

// closeParts closes all but the machine. exit is nil if the sandbox goes on.
func (s *supervisor) closeParts(exit *event.Exit) (err error) {
	s.end()
	if s.gateway != nil {
		if s.spec.Keep || exit == nil {
			s.noteState()
		}
		_ = s.gateway.Close()
	}
	s.ports.close()
	if s.share != nil {
		err = s.share.Close()
	}
	for _, lock := range s.exclusive {
		_ = lock.Close()
	}
	if exit != nil {
		s.events.Record(event.Event{Exit: exit})
	}
	if s.receipt != nil {
		err = errors.Join(err, s.receipt.Close())
	}
	return err
}

func (s *supervisor) endMachine(stop Stop) error {
	defer s.machine.Kill()
	switch {
	case stop.Commit != nil:
		return s.commit(*stop.Commit)
	case s.spec.Keep && !stop.Kill:
		s.shutDown()
	case stop.Reason != "" && !stop.Kill: // a command that ends by itself has sent its writes already
		ctx, cancel := context.WithTimeout(context.Background(), syncPatience)
		defer cancel()
		_ = s.machine.Guest.Call(ctx, wire.Request{Sync: &wire.Sync{}})
	}
	return nil
}
