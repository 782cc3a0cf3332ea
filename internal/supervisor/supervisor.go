package supervisor

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/disk"
	"github.com/jetable/jetable/internal/event"
	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/receipt"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/vm"
	"github.com/jetable/jetable/internal/wire"
)

// How long the guest has to answer, on a host that may be very busy.
const (
	setupPatience = 2 * time.Minute
	syncPatience  = 5 * time.Second
)

// supervisor holds a sandbox's parts. start sets them, and each is nil until then.
type supervisor struct {
	spec   Spec
	record Record

	folder   *folder
	listener *net.UnixListener
	receipt  *receipt.Writer
	events   event.Sink
	share    *share.Server
	gateway  *gateway.Gateway
	ports    ports
	machine  *vm.Machine

	exclusive []*os.File // locks

	stops    chan Stop     // the first request to end
	finished chan struct{} // closed once ending is set
	ending   Ending
	stoppers sync.RWMutex // read-locked by each request that awaits the ending
}

func newSupervisor(spec Spec) *supervisor {
	return &supervisor{spec: spec, events: event.Discard, stops: make(chan Stop, 1), finished: make(chan struct{})}
}

func (s *supervisor) start(ctx context.Context) (err error) {
	if s.folder, err = claim(s.spec.Dirs, s.spec.Name); err != nil {
		return err
	}
	// QEMU takes longest, so the rest is made ready meanwhile.
	var starting sync.WaitGroup
	var machineErr error
	starting.Go(func() { s.machine, machineErr = vm.Start(ctx, s.spec.Machine, s.folder.path) })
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
	if err := s.setUpGuest(ctx); err != nil {
		return s.machine.Fail(fmt.Errorf("cannot set up the sandbox: %w", err))
	}
	if s.record.Ports, err = s.publish(Ports{Add: s.spec.Publish}); err != nil {
		return err
	}
	go s.relaySSHAgent()
	if s.listener, err = s.folder.listen(); err != nil {
		return err
	}
	go s.serve()
	s.record.Version, s.record.Name, s.record.Project, s.record.Started = recordVersion, s.spec.Name, s.spec.Project, time.Now()
	if len(s.spec.Folders) > 0 {
		s.record.Workdir = s.spec.Folders[0].Guest
	}
	s.record.Networks = s.spec.Networks
	s.record.Supervisor, s.record.Machine = os.Getpid(), s.machine.Pid()
	return disk.WriteJSON(filepath.Join(s.folder.path, recordFile), s.record)
}

func (s *supervisor) setUpGuest(ctx context.Context) error {
	random := make([]byte, 16+64)
	rand.Read(random)
	setup := wire.Setup{
		Time: time.Now(), HostName: s.spec.Name, MachineID: hex.EncodeToString(random[:16]), Entropy: random[16:],
		Files: s.spec.Files, Env: s.spec.Env, Sockets: s.guestSockets(),
	}
	for _, folder := range s.spec.Folders {
		setup.Folders = append(setup.Folders, folder.Guest)
	}
	ctx, cancel := context.WithTimeout(ctx, setupPatience)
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

func (s *supervisor) requestStop(stop Stop) {
	select {
	case s.stops <- stop:
	default:
	}
}

// run returns when the sandbox is to end.
func (s *supervisor) run(ctx context.Context) Stop {
	go s.keepTime(ctx)
	go s.endWith("the guest's link", func() error {
		<-s.machine.Guest.Done()
		return errors.New("the guest broke the protocol")
	})
	var timeout <-chan time.Time
	if s.spec.Timeout > 0 {
		timeout = time.After(s.spec.Timeout)
	}
	select {
	case stop := <-s.stops:
		return stop
	case <-timeout:
		return Stop{Code: StatusTimeout, Reason: fmt.Sprintf("the time limit of %s was reached", s.spec.Timeout)}
	case <-s.machine.Done():
		return Stop{Code: StatusFailed, Reason: "the machine stopped"}
	case <-ctx.Done():
		return Stop{Code: StatusFailed, Reason: "jetable was killed"}
	}
}

// keepTime sets the guest's clock after the host has slept, or its own clock has jumped.
func (s *supervisor) keepTime(ctx context.Context) {
	const period = 2 * time.Second
	for last := time.Now().Round(0); ctx.Err() == nil; {
		time.Sleep(period)
		now := time.Now().Round(0) // without the monotonic reading, which stands still in sleep
		if (now.Sub(last) - period).Abs() > time.Second {
			_ = s.machine.Guest.Call(ctx, wire.Request{Clock: &wire.Clock{Time: now}})
		}
		last = now
	}
}

// finish takes down whatever start has set up.
func (s *supervisor) finish(stop Stop) {
	var err error
	if s.machine != nil {
		err = s.endMachine(stop)
	}
	s.ports.close()
	if s.gateway != nil {
		_ = s.gateway.Close()
	}
	if s.share != nil {
		err = errors.Join(err, s.share.Close())
	}
	s.events.Record(event.Event{Exit: &event.Exit{Code: stop.Code, Reason: stop.Reason}})
	if s.receipt != nil {
		err = errors.Join(err, s.receipt.Close())
	}
	if s.listener != nil {
		_ = s.listener.Close()
	}
	if s.folder != nil {
		s.folder.remove()
	}
	s.ending = Ending{Code: stop.Code, Reason: stop.Reason}
	if err != nil {
		s.ending.Error = err.Error()
	}
	close(s.finished)
}

func (s *supervisor) endMachine(stop Stop) error {
	defer s.machine.Kill()
	if stop.Commit != nil {
		return s.commit(*stop.Commit)
	}
	if stop.Reason != "" { // a command that ends by itself has sent its writes already
		ctx, cancel := context.WithTimeout(context.Background(), syncPatience)
		defer cancel()
		_ = s.machine.Guest.Call(ctx, wire.Request{Sync: &wire.Sync{}})
	}
	return nil
}

func (s *supervisor) commit(c Commit) error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	if err := s.machine.Guest.Call(ctx, wire.Request{Sync: &wire.Sync{Disk: true}}); err != nil {
		return fmt.Errorf("cannot write out the disk: %w", err)
	}
	if err := s.machine.Pause(); err != nil {
		return err
	}
	s.machine.Kill()
	<-s.machine.Done()
	plan := s.spec.Machine
	_, err := image.Store{Dir: s.spec.Dirs.Images()}.Extend(c.ID, plan.Image, s.machine.Overlays, plan.Disk, c.Note)
	return err
}
