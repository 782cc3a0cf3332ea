package supervisor

import (
	"testing"
	"time"

	"github.com/jetable/jetable/internal/host/load"
	"github.com/jetable/jetable/internal/wire"
)

func TestASilentGuestEndsTheSandbox(t *testing.T) {
	for name, state := range map[string]load.State{"idle": load.Idle, "busy": load.Busy} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, true)
			if state == load.Idle {
				r.patience.idleSilence = 2 * time.Millisecond
			} else {
				r.patience.busySilence = 2 * time.Millisecond
			}
			r.starting.Store(new(func(g *fakeGuest) error { g.state.Store(int64(load.Stopped)); return nil }))
			g := r.start()
			defer g.stopReading()()
			g.state.Store(int64(state))
			r.ends(StatusFailed, "the sandbox stopped answering")
			if !IsKept(r.spec.Dirs, "box") {
				t.Error("its disk is gone")
			}
		})
	}
}

func TestAGuestThatHasHadNoTimeIsNotTakenForDead(t *testing.T) {
	for name, state := range map[string]load.State{"paused": load.Stopped, "kept waiting": load.Busy} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, false)
			if r.patience.idleSilence = time.Millisecond; state == load.Stopped {
				r.patience.busySilence, r.patience.answer = time.Millisecond, time.Millisecond
			}
			r.starting.Store(new(func(g *fakeGuest) error { g.state.Store(int64(state)); return nil }))
			g := r.start()
			wake := g.stopReading()
			defer wake()
			_, reply := r.send(Request{Guest: &wire.Request{Signal: &wire.Signal{}}})
			before := g.looks.Load()
			r.await("many ticks", func() bool { return g.looks.Load() > before+20 })
			if wake(); reply() != "" {
				t.Error("the request failed")
			}
			r.succeed(gently)
			r.ends(143, "stopped")
		})
	}
}

func TestARequestThatIsIgnoredFails(t *testing.T) {
	r := newRig(t, true)
	r.patience.answer = time.Millisecond
	r.starting.Store(new(func(g *fakeGuest) error { g.state.Store(int64(load.Stopped)); return nil }))
	g := r.start()
	g.ignore(everything)
	g.state.Store(int64(load.Idle))
	for _, request := range []Request{
		{Guest: &wire.Request{Exec: &wire.Exec{ID: "a", Args: []string{"true"}}}},
		{Guest: &wire.Request{Exec: &wire.Exec{ID: MainID, Args: []string{"true"}}}},
		{Guest: &wire.Request{Dial: &wire.Dial{Port: 80}}},
		{Change: &Change{Snapshot: "one"}},
		{Stop: &Stop{Save: true}},
	} {
		r.holds(r.call(request), "the guest does not answer")
	}
	if closed(g.done) {
		t.Error("the sandbox has ended")
	}
}
