package supervisor

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/time/rate"

	"github.com/jetable/jetable/internal/wire"
)

func (r *rig) startAgent() *fakeGuest {
	r.Helper()
	r.spec.Agent, r.spec.AgentCommand, r.spec.Machine.Memory = "agent", []string{"sleep"}, 1<<20
	g := r.start()
	r.succeed(Request{Detach: &Detach{Exec: &wire.Exec{Args: []string{"sleep"}}}})
	return g
}

// turns has the agent take a turn for each word, which its machine then holds.
func (r *rig) turns(words ...string) {
	for _, word := range words {
		r.guest().hint(wire.StepBegin)
		r.guest().word.Store(&word)
		r.guest().hint(wire.StepEnd)
	}
}

func (r *rig) hasTurns(want ...int) {
	r.Helper()
	r.call(Request{Change: &Change{Forget: "none"}}) // which waits for the tasks before it
	all, err := (&folder{path: filepath.Join(r.spec.Dirs.Sandboxes(), "box")}).snapshotsThat(isTurnTag)
	var got []int
	for _, s := range all {
		n, _ := strconv.Atoi(filepath.Ext(s.Tag)[1:])
		got = append(got, n)
	}
	if err != nil || !slices.Equal(got, want) {
		r.Errorf("the turns with a snapshot are %v (%v); want %v", got, err, want)
	}
}

func TestTheLatestTurnsHaveSnapshotsBesideTheUsers(t *testing.T) {
	r := newRig(t, false)
	r.startAgent()
	r.succeed(Request{Change: &Change{Snapshot: "turn-1"}})
	var want []int
	for n := 1; n <= TurnsKept+2; n++ {
		r.turns("word")
		want = append(want, n)
	}
	r.hasTurns(want[2:]...)
	r.hasSnapshots("turn-1")
}

func TestATryHasASnapshotThatOutlastsItsJob(t *testing.T) {
	r := newRig(t, true)
	r.spec.Agent = "agent"
	r.start()
	conn, reply := r.send(Request{Guest: &wire.Request{Exec: &wire.Exec{ID: "a", Args: []string{"true"}, Try: "a prompt"}}})
	if problem := reply(); problem != "" {
		t.Fatal(problem)
	}
	if kind, _, err := wire.ReadFrame(conn, wire.MaxFrame); err != nil || kind != wire.Exit {
		t.Fatal(kind, err)
	}
	r.succeed(gently)
	r.ends(143, "stopped")
	r.restart()
	r.hasTurns(1)
}

func TestATurnWhoseSnapshotFailsHasNone(t *testing.T) {
	keptOrNot(t, func(r *rig) {
		g := r.startAgent()
		r.turns("one", "two")
		g.full.Store(true)
		g.hint(wire.StepEnd) // the second has gone on, so its snapshot is no longer of its end
		r.turns("three")
		g.full.Store(false)
		r.turns("four")
		r.hasTurns(1, 4)
		r.runsWith("four")
	})
}

func TestTurnsSnapshotsTakeBoundedTimeAndSpace(t *testing.T) {
	r := newRig(t, false)
	r.turnTime = rate.NewLimiter(rate.Every(never), int(never.Milliseconds()))
	r.startAgent()
	large := strings.Repeat("x", int(r.spec.Machine.Memory*turnSpace*2/5))
	r.turns(large, large, large, large, large)
	r.hasTurns(3, 4, 5)
	r.turnTime.SetBurst(0)
	r.turns("six")
	r.hasTurns(3, 4, 5)
	r.runsWith("six")
}
