package supervisor

import (
	"bytes"
	"errors"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/wire"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

var (
	gently   = Request{Stop: &Stop{Code: 143, Reason: "stopped"}}
	forcibly = Request{Stop: &Stop{Code: 137, Reason: "killed", Kill: true}}
)

func everything(wire.Request) bool { return true }
func pauses(r wire.Request) bool   { return r.Pause != nil }

func TestAStopLetsTheGuestPutItsFilesInOrder(t *testing.T) {
	keptOrNot(t, func(r *rig) {
		g := r.start()
		r.succeed(gently)
		r.ends(143, "stopped")
		_, synced := g.heard.Load("sync")
		_, poweredOff := g.heard.Load("power off")
		record, err := ReadRecord(r.spec.Dirs, "box")
		if r.spec.Keep && (!poweredOff || err != nil || record.Ending.Code != 143) || !r.spec.Keep && (!synced || !os.IsNotExist(err)) {
			r.Errorf("synced: %v; powered off: %v; the record is %+v (%v)", synced, poweredOff, record, err)
		}
	})
}

func TestAStopTellsOfWritesThatAreLost(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(*rig, *fakeGuest)
		stop    Request
		want    string
	}{
		"failed": {func(_ *rig, g *fakeGuest) { g.failed.Store(true) }, gently, "; not all of the sandbox's last changes were saved: no room"},
		"late":   {func(_ *rig, g *fakeGuest) { g.ignore(everything) }, gently, "; the sandbox did not send its last changes in time"},
		"dead":   {func(r *rig, g *fakeGuest) { r.Cleanup(g.stopReading()) }, gently, ""},
		"killed": {func(_ *rig, g *fakeGuest) { g.failed.Store(true) }, forcibly, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			keptOrNot(t, func(r *rig) {
				r.patience.sync, r.patience.powerOff = 2*time.Second, 2*time.Second
				c.prepare(r, r.start())
				r.succeed(c.stop)
				got := receive[Ending](r, r.lifeline)
				r.holds(got.Reason, c.stop.Stop.Reason+c.want)
				if got.Unsaved != (c.want != "") || got.Code != c.stop.Stop.Code || got.Error != "" || strings.Contains(got.Reason, "\x1b") {
					r.Errorf("it ended with %+v", got)
				}
			})
		})
	}
}

func TestAStartThatFailsLeavesNothing(t *testing.T) {
	for want, starting := range map[string]func(*fakeGuest) error{
		"no wall": func(*fakeGuest) error { return errors.New("no wall") },
		"cannot set up the sandbox: the guest does not answer": func(g *fakeGuest) error { g.ignore(everything); return nil },
	} {
		r := newRig(t, true)
		r.patience.answer = time.Millisecond
		r.starting.Store(&starting)
		r.holds(r.launch().Error, want)
		if left, _ := os.ReadDir(r.spec.Dirs.Sandboxes()); len(left) > 0 {
			t.Errorf("it left %v", left)
		}
	}
}

func TestASandboxEndsWithItsStarterOrItsMachine(t *testing.T) {
	r := newRig(t, false)
	r.start()
	r.must(r.lifeline.CloseWrite())
	r.ends(StatusFailed, "jetable was killed")

	r.start().Kill()
	r.ends(StatusFailed, "the machine stopped")
}

func TestTheTimeLimitNeedsNoHelp(t *testing.T) {
	keptOrNot(t, func(r *rig) {
		r.spec.Timeout, r.patience.sync, r.patience.powerOff = time.Millisecond, time.Millisecond, time.Millisecond
		r.starting.Store(new(func(g *fakeGuest) error {
			g.ignore(func(r wire.Request) bool { return r.Setup == nil })
			return nil
		}))
		r.start()
		r.ends(StatusTimeout, "the time limit of 1ms was reached")
	})
}

func TestAKillCutsASlowStopShort(t *testing.T) {
	keptOrNot(t, func(r *rig) {
		g := r.start()
		g.ignore(everything)
		_, first := r.send(gently)
		<-g.ignored
		r.succeed(forcibly)
		r.ends(143, "stopped")
		if problem := first(); problem != "" {
			r.Error(problem)
		}
	})
}

func TestATaskDoesNotHoldUpTheEnd(t *testing.T) {
	for name, task := range map[string]Request{
		"snapshot": {Change: &Change{Snapshot: "two"}},
		"restore":  {Change: &Change{Restore: "one"}},
		"fork":     {Change: &Change{Fork: "copy"}},
		"save":     {Stop: &Stop{Save: true}},
	} {
		for _, stop := range []Request{gently, forcibly} {
			t.Run(name+" "+stop.Stop.Reason, func(t *testing.T) {
				r := newRig(t, true)
				g := r.start()
				r.succeed(Request{Change: &Change{Snapshot: "one"}})
				g.ignore(pauses)
				_, outcome := r.send(task)
				<-g.ignored
				r.succeed(stop)
				r.holds(outcome(), "cannot pause the guest: the sandbox is stopping")
				r.ends(stop.Stop.Code, stop.Stop.Reason)
				r.hasSnapshots("one")
			})
		}
	}
}

func TestATaskDoesNotHoldUpTheTimeLimit(t *testing.T) {
	for limit := 20 * time.Millisecond; ; limit *= 2 { // until the task begins in time
		r := newRig(t, false)
		r.spec.Timeout = limit
		g := r.start()
		g.ignore(pauses)
		if conn, err := Dial(r.spec.Dirs, "box"); err == nil {
			_ = wire.Ask(conn, Request{Change: &Change{Snapshot: "one"}})
			_ = conn.Close()
		}
		if r.ends(StatusTimeout, "the time limit"); len(g.ignored) > 0 {
			return
		}
	}
}

// flood writes until the host stops reading, which it does when it cannot write its answers.
func flood(conn *net.UnixConn, data []byte) {
	data = bytes.Repeat(data, 1+4096/len(data))
	for err := error(nil); err == nil; _, err = conn.Write(data) {
		_ = conn.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
	}
}

func TestAGuestThatReadsNothingHoldsUpNothing(t *testing.T) {
	keptOrNot(t, func(r *rig) {
		r.patience.sync, r.patience.powerOff = time.Millisecond, time.Millisecond
		g := r.start()
		command, reply := r.send(Request{Guest: &wire.Request{Exec: &wire.Exec{ID: "a", Args: []string{"cat"}}}})
		if problem := reply(); problem != "" {
			r.Fatal(problem)
		}
		flood(g.share, hello)
		flood(g.network, arpRequest())
		_, snapshot := r.send(Request{Change: &Change{Snapshot: "one"}}) // which needs the share
		r.await("the snapshot to begin", g.copied.Load)
		defer g.stopReading()()
		flood(command, make([]byte, 64<<10))
		r.succeed(gently)
		r.ends(143, "stopped")
		snapshot()
	})
}

func TestASnapshotGivesUpOnAShareThatIsNotRead(t *testing.T) {
	r := newRig(t, false)
	r.patience.mark = 50 * time.Millisecond
	g := r.start()
	go func() { _, _ = g.share.Write(bytes.Repeat(hello, 1<<16)) }()
	var problem string
	for n := 0; problem == ""; n++ { // until the answers have filled the stream
		problem = r.call(Request{Change: &Change{Snapshot: strconv.Itoa(n)}})
	}
	r.holds(problem, "the guest has stopped reading from its shared folders")
	r.succeed(Request{Guest: &wire.Request{Signal: &wire.Signal{}}})
}

var hello = (&fsproto.Request{Op: fsproto.OpHello, Mode: fsproto.Version}).Append(nil)

// arpRequest asks for the gateway's address, as a frame on the network stream.
func arpRequest() []byte {
	mac, _ := net.ParseMAC(wire.GuestMAC)
	frame := append(append([]byte{0, 0, 0, 42, 255, 255, 255, 255, 255, 255}, mac...), 8, 6, 0, 1, 8, 0, 6, 4, 0, 1)
	frame = append(append(frame, mac...), net.ParseIP(wire.GuestIP).To4()...)
	return append(append(frame, 0, 0, 0, 0, 0, 0), net.ParseIP(wire.GatewayIP).To4()...)
}
