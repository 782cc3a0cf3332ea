//go:build linux && slow

package faults

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/drive"
	"github.com/jetable/jetable/test/fixture/tree"
)

// TestPowerCutsAndFullDrives knows jetable only by its commands.
func TestPowerCutsAndFullDrives(t *testing.T) {
	both := drive.New(t, 2)
	mostly := []victim{power, power, power, disk}
	const ms = time.Millisecond
	total := 0
	for layout, name := range []string{"one drive", "two drives"} {
		d := &drives{all: both[:layout+1]}
		for i, p := range []phase{
			{"run", 15, mostly, 300 * ms, d.trials(duringRun)},
			{"exec", 9, mostly, 100 * ms, d.trials(duringExec)},
			{"undo", 10, mostly, 80 * ms, d.trials(duringUndo)},
			{"redo", 6, mostly, 80 * ms, d.trials(duringRedo)},
			{"apply", 8, mostly, 80 * ms, d.trials(duringApply)},
			{"filled", 2, []victim{nobody}, 0, d.trials(filledBySandbox)},
		} {
			t.Run(name+"/"+p.name, func(t *testing.T) {
				total += p.run(t, d, *cuts, uint64(100*(layout+1)+i))
			})
		}
	}
	if t.Logf("%d faults struck", total); total == 0 {
		t.Error("every fault came too late")
	}
}

// A scene is a trial on drives, with a project that is safely stored.
type scene struct {
	*trial
	drives *drives
	names  []string
	before tree.Snapshot
	steps  int
	// said is all that undo has printed.
	said string
	// robbed says that a drive was filled while an undo was spending the reserve.
	robbed bool
}

func (d *drives) trials(play func(*scene)) func(*testing.T, *box.Box) func(*trial) {
	return func(*testing.T, *box.Box) func(*trial) {
		return func(tr *trial) {
			d.format(tr)
			s := &scene{trial: tr, drives: d}
			s.names, _ = tr.project(30)
			var large []byte
			for len(large) < 1<<20 {
				large = fmt.Appendln(large, tr.random.Uint64())
			}
			tr.Write("large", string(large))
			s.names, s.before = append(s.names, "large"), tr.files()
			d.sync(tr)
			play(s)
		}
	}
}

// wreck returns a script that changes the project in every way.
func (s *scene) wreck(steps int) string {
	script := []string{"exec 2>/dev/null", "echo " + ready}
	for range steps {
		s.steps++
		name, other := s.names[s.random.IntN(len(s.names))], s.names[s.random.IntN(len(s.names))]
		dir := fmt.Sprint("dir", s.random.IntN(5))
		commands := []string{
			"echo new >$a", "echo more >>$a", "true >$a", "echo within 1<>$a", "echo made >$a.new", "echo whole >$a.tmp; mv $a.tmp $a",
			"rm $a", "mv $a $b", "cp $a $b", "chmod 700 $a", "ln -sf untouched $a.link", "echo more >>large", "echo synced >$a; sync $a",
			"mkdir -p new$n/deep; cp $a new$n/deep", "touch $a", "ln $a $a.twin", "rm $a; echo again >$a",
		}
		if s.random.IntN(8) == 0 {
			commands = []string{"mv $d moved$n; mkdir $d", "mv $d moved$n; for f in moved$n/*0; do echo moved >$f; done; mkdir $d", "rm -r $d; mkdir $d",
				"mv $d first$n; mkdir $d; touch first$n/*; mv first$n second$n"}
		}
		script = append(script, strings.NewReplacer("$a", name, "$b", other, "$d", dir, "$n", fmt.Sprint(s.steps)).Replace(commands[s.random.IntN(len(commands))]))
	}
	return strings.Join(append(script, "true"), "; ")
}

// undo runs `jetable undo` to its end, and returns what it said. Drives are still full then. It
// may fail only where others have taken the room: on a drive that has none of jetable's own files, or as an undo made it.
func (s *scene) undo() string {
	s.t.Helper()
	awaitProcesses(s.t, 0)
	for _, full := range s.drives.full {
		fill(s.trial, full)
	}
	r := s.Run("undo")
	s.t.Logf("jetable undo, with %d full: status %d: %.1500s", len(s.drives.full), r.Status, r.Stderr)
	s.said += r.Stderr
	hopeless := len(s.drives.all) > 1 && slices.Contains(s.drives.full, s.drives.project()) || s.robbed
	s.robbed = false
	if s.drives.free(s.trial); r.Status != 0 && hopeless && strings.Contains(r.Stderr, "no space left") {
		return s.undo()
	}
	if r.Status != 0 && !strings.Contains(r.Stderr, "no sandbox has run here") {
		s.t.Fatal("undo failed; the project has\n", s.Host("ls -lisR"))
	}
	return r.Stderr
}

// expectUndone checks that undo gives back each original, and names what else it leaves, which is then removed.
func (s *scene) expectUndone() {
	s.t.Helper()
	unrecorded := s.victim == power || s.robbed
	said := s.undo()
	now := s.files().Timeless()
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if _, original := s.before[name]; !original && unrecorded && mentions(said, name) {
			s.t.Log("left over:", name)
			s.must(os.RemoveAll(filepath.Join(s.Project, name)))
		}
	}
	s.files().Timeless().Expect(s.t, s.before.Timeless())
}

// mentions reports whether text has name as a word, or as the folder of one.
func mentions(text, name string) bool {
	return regexp.MustCompile(`(^|[\s"])` + regexp.QuoteMeta(name) + `($|[\s":,;/])`).MatchString(text)
}

// duringRun ends with a run that nothing strikes, which must not rest on what the fault has damaged.
func duringRun(s *scene) {
	script := s.wreck(60)
	s.strike("run", "--", "sh", "-c", script)
	s.expectUndone()
	s.Must("receipt", "--list")
	s.Must("run", "--", "sh", "-c", script)
	s.Must("diff")
	s.expectUndone()
}

func duringExec(s *scene) {
	s.Must("run", "--name", "box", "-d", "--", "sleep", "600")
	for range 1 + s.random.IntN(3) {
		s.Must("exec", "box", "--", "sh", "-c", s.wreck(15))
		if s.random.IntN(3) == 0 {
			s.drives.sync(s.trial)
		}
	}
	s.strike("exec", "box", "--", "sh", "-c", s.wreck(30))
	if s.victim != power {
		s.Run("stop", "box")
	}
	s.expectUndone()
}

// ran runs a sandbox to its end, and returns the project as it left it.
func (s *scene) ran() tree.Snapshot {
	s.Must("run", "--", "sh", "-c", s.wreck(60))
	awaitProcesses(s.t, 0)
	s.drives.sync(s.trial)
	return s.files().Timeless()
}

// expectRedone checks that the sandbox's work is not lost either, unless undo has said that a full drive had no room for it.
func (s *scene) expectRedone(after tree.Snapshot) {
	s.t.Helper()
	if s.victim == disk && strings.Contains(s.said, "--redo may not bring back") {
		return
	}
	for range 5 {
		r := s.Run("undo", "--redo")
		if s.t.Logf("jetable undo --redo: status %d: %.600s", r.Status, r.Stderr); r.Status != 0 {
			break
		}
	}
	s.files().Timeless().Expect(s.t, after)
}

func duringUndo(s *scene) {
	after := s.ran()
	s.said, s.robbed = s.strike("undo").Stderr, s.victim == disk
	s.expectUndone()
	s.expectRedone(after)
}

func duringRedo(s *scene) {
	after := s.ran()
	s.Must("undo")
	s.drives.sync(s.trial)
	s.strike("undo", "--redo")
	s.expectUndone()
	s.expectRedone(after)
}

// duringApply goes on to the end, or back, from where the fault left it.
func duringApply(s *scene) {
	const sums = "; find . -type f | sort | xargs cksum"
	held := s.Must("run", "--review", "--", "sh", "-c", s.wreck(60)+sums)
	awaitProcesses(s.t, 0)
	s.drives.sync(s.trial)
	s.strike("apply")
	if s.random.IntN(2) == 0 {
		s.drives.free(s.trial)
		s.Must("apply")
		box.Equal(s.t, s.Host("echo "+ready+sums), held)
	}
	s.expectUndone()
}

// filledBySandbox lets the sandbox take the last block, before or after it has done its damage.
func filledBySandbox(s *scene) {
	big := path.Join(path.Dir(s.names[s.random.IntN(len(s.names))]), "big")
	flood := "; cat /dev/urandom >>" + []string{big, "large"}[s.random.IntN(2)] + "; for i in $(seq 20); do head -c 4096 /dev/urandom >small$i; done; "
	s.Run("run", "--", "sh", "-c", s.wreck(s.random.IntN(60))+flood+s.wreck(20)+flood+"true")
	s.struck = true
	s.expectUndone()
}
