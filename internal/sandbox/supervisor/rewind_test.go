package supervisor

import (
	"testing"

	"github.com/jetable/jetable/internal/wire"
)

func (r *rig) change(c Change) Outcome {
	r.Helper()
	conn, reply := r.send(Request{Change: &c})
	if problem := reply(); problem != "" {
		r.Fatal(problem)
	}
	return receive[Outcome](r, conn)
}

func (r *rig) rewind(w Rewind, word string) {
	r.Helper()
	if r.change(Change{Rewind: &w}).Undo == "" {
		r.Errorf("%+v found no snapshot", w)
	}
	r.runsWith(word)
}

func (r *rig) staysPut(w Rewind) {
	r.Helper()
	if g := r.guest(); r.change(Change{Rewind: &w}).Changed() || r.guest() != g {
		r.Errorf("%+v changed the machine", w)
	}
}

var redo = Rewind{Redo: true}

func TestRewindsGoBothWaysAndAreTakenBackInOrder(t *testing.T) {
	keptOrNot(t, func(r *rig) {
		r.startAgent()
		r.turns("one", "two", "three")
		r.guest().word.Store(new("now"))
		r.staysPut(Rewind{Turn: 0})
		r.rewind(Rewind{Turn: 1}, "one")
		r.guest().hint(wire.StepEnd) // which is not the end of the third
		r.rewind(Rewind{Turn: 3}, "three")
		r.rewind(Rewind{Turn: 2}, "two")
		for _, word := range []string{"three", "one", "now"} {
			r.rewind(redo, word)
		}
		r.staysPut(redo)
		r.turns("four")
		r.hasTurns(1, 2, 3, 4)
	})
}

func TestARedoTakesBackARestoreWhileItsSnapshotLasts(t *testing.T) {
	r := newRig(t, false)
	r.startWithPast("then")
	r.succeed(restoreOne)
	r.rewind(redo, "now")
	undo := r.change(*restoreOne.Change).Undo
	r.change(Change{Forget: undo})
	r.change(Change{Snapshot: undo})
	r.staysPut(redo)
}

func TestARewindThatFailsLeavesTheLastToTakeBack(t *testing.T) {
	r := newRig(t, false)
	r.startAgent()
	r.turns("one", "broken", "three")
	r.rewind(Rewind{Turn: 1}, "one")
	r.holds(r.call(Request{Change: &Change{Rewind: &Rewind{Turn: 2}}}), "box is as it was")
	r.rewind(redo, "three")
}

func TestAStoppedSandboxIsRewound(t *testing.T) {
	r := newRig(t, true)
	r.startAgent()
	r.turns("one", "two")
	for _, step := range []struct {
		Rewind
		word string
	}{{Rewind{Turn: 1}, "one"}, {redo, "two"}} {
		r.succeed(Request{Stop: &Stop{Save: true}})
		r.ends(0, "")
		_, err := ChangeStopped(r.spec.Dirs, "box", Change{Rewind: &step.Rewind})
		r.must(err)
		r.restart()
		r.runsWith(step.word)
	}
}
