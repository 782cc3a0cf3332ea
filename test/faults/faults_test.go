//go:build linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/tree"
)

func TestFaults(t *testing.T) {
	d := newSmallDisk(t)
	all, hostOnly := []victim{cli, supervisor, qemu, disk}, []victim{cli, disk}
	const ms = time.Millisecond
	total := 0
	for i, p := range []phase{
		{"start", 14, all, 400 * ms, start(false)},
		{"start-kept", 8, all, 500 * ms, start(true)},
		{"run", 18, all, 1000 * ms, run},
		{"snapshot", 8, all, 400 * ms, change("snapshot")},
		{"restore", 8, all, 1000 * ms, change("restore")},
		{"save", 4, all, 400 * ms, change("stop")},
		{"removal", 10, all, 40 * ms, removal},
		{"undo", 15, hostOnly, 80 * ms, undo},
		{"apply", 15, hostOnly, 80 * ms, apply},
	} {
		t.Run(p.name, func(t *testing.T) {
			struck := p.run(t, d, *faults, uint64(i))
			if total += struck; struck == 0 {
				t.Error("every fault came too late")
			}
		})
	}
	t.Logf("%d faults struck", total)

	t.Run("a machine with no room for its disk ends, and says why", func(t *testing.T) {
		tr := trial{Box: d.newBox(t), t: t, disk: d, victim: disk, random: rand.New(rand.NewPCG(*seed, 0))}
		r := tr.strike("run", "--", "sh", "-c", "echo "+ready+"; while :; do dd if=/dev/zero bs=1M count=1 conv=fsync status=none >>~/own; done")
		if r.Status != 125 || !strings.Contains(r.Stderr, "this computer's disk is full") {
			t.Error(r)
		}
		awaitNothingLeft(t, tr.Box)
	})
}

// project gives the trial a new project of n files, of a few bytes to 30 KB, and returns their names.
func (tr *trial) project(n int) (names []string, files tree.Snapshot) {
	tr.Host("find . -mindepth 1 -delete")
	contents := map[string]string{"link": "-> untouched", "untouched": "the user's own"}
	for i := range n {
		names = append(names, fmt.Sprintf("dir%d/file%d", i%5, i))
		contents[names[i]] = tr.content()
	}
	tree.Write(tr.t, tr.Project, contents)
	return names, tr.files()
}

func (tr *trial) content() string {
	return strings.Repeat(fmt.Sprintln(tr.random.Uint64()), 1+tr.random.IntN(1500))
}

func (tr *trial) files() tree.Snapshot { return tree.Take(tr.t, tr.Project) }

// expectAStart checks that the next sandbox works, under the same name.
func (tr *trial) expectAStart() {
	tr.t.Helper()
	if got := tr.Must("run", "--name", "box", "--", "cat", "untouched"); got != "the user's own" {
		tr.t.Errorf("the next sandbox read %q", got)
	}
	awaitNothingLeft(tr.t, tr.Box)
}

// removeIfListed removes the sandbox as a user would, once it has settled.
func (tr *trial) removeIfListed() {
	tr.t.Helper()
	box.Await(tr.t, "the sandbox to settle", func() bool {
		return len(processes()) == 0 || strings.Contains(tr.Must("ls", "--json"), `"running"`)
	})
	// One whose starter was killed may end by itself at any moment.
	if tr.Must("ls", "-q") != "" {
		if r := tr.Run("rm", "--force", "box"); r.Status != 0 && !strings.Contains(r.Stderr, "no sandbox is named") {
			tr.t.Fatal(r)
		}
	}
	awaitNothingLeft(tr.t, tr.Box)
}

func start(kept bool) func(*testing.T, *box.Box) func(*trial) {
	return func(*testing.T, *box.Box) func(*trial) {
		return func(tr *trial) {
			_, before := tr.project(5)
			if kept {
				tr.strike("run", "--name", "box", "--keep", "-d", "--", "sleep", "600")
				tr.removeIfListed()
			} else {
				tr.strike("run", "--name", "box", "--", "true")
				awaitNothingLeft(tr.t, tr.Box)
			}
			tr.Must("receipt", "--list")
			tr.expectAStart()
			tr.files().Expect(tr.t, before)
		}
	}
}

// run strikes while the guest changes the project in every way, and writes to its own disk.
func run(*testing.T, *box.Box) func(*trial) {
	return func(tr *trial) {
		names, before := tr.project(20)
		script := []string{"echo " + ready}
		for step := range 150 {
			name, other := names[tr.random.IntN(len(names))], names[tr.random.IntN(len(names))]
			commands := []string{"echo new >" + name, "echo more >>" + name, "true >" + name, "echo made >" + name + ".new", "echo held >>jetable.toml"}
			if step%12 == 0 { // a program takes long to start
				commands = []string{
					"rm " + name, "mv " + name + " " + other, "chmod 700 " + name, "ln -sf untouched " + name + ".link", "cp " + other + " " + name,
					"mv " + filepath.Dir(name) + " moved" + strconv.Itoa(step) + "; mkdir " + filepath.Dir(name), "rm -r " + filepath.Dir(name) + "/*",
				}
			}
			script = append(script, commands[tr.random.IntN(len(commands))])
		}
		script = append(script, "dd if=/dev/zero of=$HOME/own bs=64k count=8 conv=fsync", "true")
		tr.strike("run", "--name", "box", "--", "sh", "-c", "exec 2>/dev/null; "+strings.Join(script, "; "))
		awaitNothingLeft(tr.t, tr.Box)
		tr.Must("receipt", "--json")
		tr.Must("diff")
		tr.t.Log(tr.Run("undo"))
		tr.files().Expect(tr.t, before)
		tr.expectAStart()
	}
}

// removal strikes `rm --force`. The receipt must outlive the sandbox all the same.
func removal(*testing.T, *box.Box) func(*trial) {
	return func(tr *trial) {
		names, before := tr.project(5)
		tr.Must("run", "--name", "box", "--keep", "-d", "--", "sleep", "600")
		tr.Must("exec", "box", "--", "sh", "-c", "echo '# held' >jetable.toml; echo new >"+names[0])
		tr.strike("rm", "--force", "box")
		tr.removeIfListed()
		tr.Must("apply")
		if got := tr.Read("jetable.toml") + tr.Read(names[0]); got != "# held\nnew\n" {
			tr.t.Errorf("the sandbox's work is now %q", got)
		}
		tr.Must("undo")
		tr.files().Expect(tr.t, before)
		tr.expectAStart()
	}
}

// change strikes a snapshot, a restore or a save of one kept sandbox. A number in its memory,
// on its disk, in the project and among its held writes tells which moment it has come back to.
func change(verb string) func(*testing.T, *box.Box) func(*trial) {
	const places = "/dev/shm/number ~/number number jetable.toml"
	return func(t *testing.T, b *box.Box) func(*trial) {
		set := func(b *box.Box, n int) {
			b.Must("exec", "box", "--", "sh", "-ec", fmt.Sprintf("for f in %s; do echo '#%d' >$f; done", places, n))
		}
		b.Write("untouched", "the user's own")
		b.Must("run", "--name", "box", "--keep", "-d", "--", "sleep", "infinity")
		set(b, 0)
		b.Must("snapshot", "box", "0")
		t.Cleanup(func() {
			if !t.Failed() {
				b.Must("rm", "--force", "box")
				awaitNothingLeft(t, b)
			}
		})
		whole, latest := 0, 0 // the snapshot that is known to be there, and the sandbox's number
		return func(tr *trial) {
			latest++
			set(tr.Box, latest)
			old, cut := strconv.Itoa(whole), strconv.Itoa(latest)
			args := map[string][]string{"snapshot": {"box", cut}, "restore": {"box", old}, "stop": {"--save", "box"}}[verb]
			r := tr.strike(append([]string{verb}, args...)...)
			tr.Run("snapshot", "--rm", "box", "none") // which waits its turn, if the supervisor is still at work

			want, folder := whole, filepath.Join(tr.Dirs().Sandboxes(), "box")
			tags, _ := filepath.Glob(filepath.Join(folder, "snapshots", "*"))
			switch listing := tr.Must("ls", "--json"); {
			case verb == "stop" && strings.Contains(listing, `"state": "saved"`):
				want = latest
			case slices.Contains(tags, filepath.Join(folder, "snapshots", cut)):
				tr.Must("restore", "box", cut)
				tr.Must("snapshot", "--rm", "box", old)
				whole, want = latest, latest
			case verb != "restore" && r.Status == 0:
				tr.t.Fatalf("it succeeded, and left nothing: %s", listing)
			default:
				tr.Must("restore", "box", old)
			}
			tr.Must("start", "box")
			got := tr.Must("exec", "box", "--", "sh", "-ec", "cat "+places) + "\n" + tr.Read("number") + tr.Read("untouched")
			if got != strings.Repeat(fmt.Sprintf("#%d\n", want), 5)+"the user's own" {
				tr.t.Fatalf("want %d everywhere, got %q", want, got)
			}
			awaitProcesses(tr.t, 2)
			if left, _ := os.ReadDir(filepath.Join(folder, "work")); len(left) > 0 {
				tr.t.Errorf("left behind: %v", left)
			}
		}
	}
}
