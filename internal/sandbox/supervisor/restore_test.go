package supervisor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/wire"
)

var restoreOne = Request{Change: &Change{Restore: "one"}}

func (r *rig) hasSnapshots(want ...string) {
	r.Helper()
	all, err := Snapshots(r.spec.Dirs, "box")
	var tags []string
	for _, s := range all {
		tags = append(tags, s.Tag)
	}
	if err != nil || !slices.Equal(tags, want) {
		r.Errorf("the snapshots are %q (%v); want %q", tags, err, want)
	}
}

// startWithPast starts a sandbox that held a word at the snapshot "one", and holds "now".
func (r *rig) startWithPast(word string) *fakeGuest {
	r.Helper()
	g := r.start()
	r.succeed(Request{Detach: &Detach{Exec: &wire.Exec{Args: []string{"sleep"}}}})
	g.word.Store(&word)
	r.succeed(Request{Change: &Change{Snapshot: "one"}})
	g.word.Store(new("now"))
	return g
}

// runsWith checks that the sandbox answers, has its command, and holds the word.
func (r *rig) runsWith(word string) {
	r.Helper()
	r.succeed(Request{Guest: &wire.Request{Signal: &wire.Signal{}}})
	if record, err := ReadRecord(r.spec.Dirs, "box"); *r.guest().word.Load() != word || record.Command != "sleep" {
		r.Errorf("it holds %q and runs %q (%v); want %q", *r.guest().word.Load(), record.Command, err, word)
	}
}

func TestARestoreCanBeUndone(t *testing.T) {
	keptOrNot(t, func(r *rig) {
		r.startWithPast("then")
		r.succeed(restoreOne)
		r.runsWith("then")
		r.succeed(Request{Change: &Change{Restore: "before-restore-1"}})
		r.runsWith("now")
		r.hasSnapshots("one", "before-restore-1", "before-restore-2")
	})
}

// obstacles keep a restore from beginning. Each returns a function that takes it away.
var obstacles = map[string]func(*rig) func() error{
	"is gone, or is now a link": func(r *rig) func() error { return r.moveAway(r.spec.Folders[1].Host) },
	"the disk is missing": func(r *rig) func() error {
		return r.moveAway(filepath.Join(r.spec.Dirs.Sandboxes(), "box/snapshots/one/machine/disk.0"))
	},
}

func (r *rig) moveAway(path string) func() error {
	r.must(os.Rename(path, path+"-moved"))
	return func() error { return os.Rename(path+"-moved", path) }
}

func TestARestoreChecksFirst(t *testing.T) {
	for cause, obstruct := range obstacles {
		keptOrNot(t, func(r *rig) {
			g := r.startWithPast("then")
			mend := obstruct(r)
			if r.holds(r.call(restoreOne), "cannot restore one, and box is as it was", cause); r.guest() != g || closed(g.done) {
				r.Error("the machine was replaced")
			}
			r.runsWith("now")
			r.hasSnapshots("one")
			r.must(mend())
			r.succeed(restoreOne)
			r.runsWith("then")
		})
	}
}

func TestARestoreOfAStoppedSandboxChecksFirst(t *testing.T) {
	for cause, obstruct := range obstacles {
		r := newRig(t, true)
		r.startWithPast("then")
		r.succeed(Request{Stop: &Stop{Save: true}})
		r.ends(0, "")
		mend := obstruct(r)
		if _, err := ChangeStopped(r.spec.Dirs, "box", *restoreOne.Change); err == nil {
			t.Fatal("the restore succeeded")
		} else {
			r.holds(err.Error(), "box is as it was", cause)
		}
		r.hasSnapshots("one")
		r.must(mend())
		r.restart()
		r.runsWith("now")
	}
}

func TestARestoreThatFailsLateIsTakenBack(t *testing.T) {
	keptOrNot(t, func(r *rig) {
		r.startWithPast("broken")
		r.holds(r.call(restoreOne), "cannot restore one, and box is as it was: the machine is broken")
		r.runsWith("now")
		r.hasSnapshots("one")
	})
}

func TestASandboxThatCannotStartAtAllIsKept(t *testing.T) {
	keptOrNot(t, func(r *rig) {
		r.startWithPast("then")
		r.starting.Store(new(func(*fakeGuest) error { return errors.New("no memory is free") }))
		r.holds(r.call(restoreOne), "no memory is free", "is kept with its snapshots; `jetable start box`")
		r.ends(StatusFailed, "cannot restore one")
		r.hasSnapshots("one", "before-restore-1")
		r.starting.Store(nil)
		r.restart()
		r.runsWith("now")
	})
}

func TestAStopInterruptsARestoredGuestThatIsSilent(t *testing.T) {
	for _, stop := range []Request{gently, forcibly} {
		r := newRig(t, true)
		old := r.startWithPast("then")
		r.starting.Store(new(func(g *fakeGuest) error { g.ignore(everything); return nil }))
		_, outcome := r.send(restoreOne)
		r.await("the set-up", func() bool { return r.guest() != old && len(r.guest().ignored) > 0 })
		r.succeed(stop)
		r.holds(outcome(), "cannot restore one: the sandbox is stopping")
		r.ends(stop.Stop.Code, stop.Stop.Reason)
		r.starting.Store(nil)
		r.restart()
		r.runsWith("now")
	}
}

func TestARestoreThatIsTakenBackKeepsThePorts(t *testing.T) {
	keptOrNot(t, func(r *rig) {
		r.spec.Publish = []gateway.Publish{{Guest: 80}}
		r.startWithPast("broken")
		r.holds(r.call(restoreOne), "box is as it was")
		conn, outcome := r.send(Request{Ports: &Ports{}})
		if problem, ports := outcome(), receive[[]gateway.Publish](r, conn); problem != "" || len(ports) != 1 {
			r.Errorf("it publishes %v (%s)", ports, problem)
		}
	})
}

func TestAWayBackThatHasToBootKeepsItsSnapshot(t *testing.T) {
	keptOrNot(t, func(r *rig) {
		r.startWithPast("then")
		r.starting.Store(new(func(*fakeGuest) error {
			r.starting.Store(nil)
			memory := filepath.Join(r.spec.Dirs.Sandboxes(), "box/snapshots/before-restore-1/machine/memory")
			return errors.Join(errors.New("it hangs"), os.RemoveAll(memory)) // as if that did not load
		}))
		r.holds(r.call(restoreOne), "it hangs", "box has booted from its disk", "snapshot before-restore-1")
		r.runsWith("now")
		r.hasSnapshots("one", "before-restore-1")
	})
}

func TestAWayBackThatLeavesAFileKeepsItsSnapshot(t *testing.T) {
	r := newRig(t, true)
	r.startWithPast("then")
	r.succeed(Request{Stop: &Stop{Save: true}})
	r.ends(0, "")
	f, err := reopen(r.spec.Dirs, "box")
	r.must(err)
	defer f.release()
	s, err := f.settledState(r.spec)
	r.must(err)
	var files restore.Result
	_, err = f.restore(r.spec, destination{tag: "one"}, &files, f.captureStopped(r.spec, s, nil), func(c snapshotCopy) error {
		if c.tag == "one" {
			return errors.New("it broke")
		}
		files.Failed = []restore.Problem{{Path: "notes", Reason: "the disk is full"}}
		return nil
	})
	r.holds(fmt.Sprint(err), "it broke", `not put back, such as "notes" (the disk is full)`, "snapshot before-restore-1")
	r.hasSnapshots("one", "before-restore-1")
}
