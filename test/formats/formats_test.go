//go:build linux

package formats

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/gateway/secret"
	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/tree"
)

func TestListingsSayWhatTheReleaseSaid(t *testing.T) {
	eachRelease(t, func(t *testing.T, b *box.Box) {
		b.Env = append(b.Env, "XDG_DATA_HOME=")
		said, err := os.ReadDir("/srv/said")
		if len(said) == 0 {
			t.Fatal("the archive has no listings: ", err)
		}
		for _, file := range said {
			t.Run(file.Name(), func(t *testing.T) {
				now, then := b.For(t).Must(strings.Fields(file.Name())...)+"\n", b.Read("/srv/said/"+file.Name())
				if strings.HasSuffix(file.Name(), "--json") {
					expectCovers(t, now, then)
				} else if now != then {
					t.Errorf("it prints\n%s\nand printed\n%s", now, then)
				}
			})
		}
		b.Must("image", "rollback", "default", "2")
		box.Holds(t, b.Must("image", "ls", "--json"), `"version":2,"current":true`)
	})
}

func TestAnOldReceiptIsRedoneAppliedAndUndone(t *testing.T) {
	eachRelease(t, func(t *testing.T, b *box.Box) {
		b.Must("undo", "--redo")
		b.Must("apply")
		box.Holds(t, b.Host("cat undone applied.held waiting.held"), "first undone\nsecond\napplied\nwaiting")
		b.Must("undo")
		tree.Take(t, b.Project).Expect(t, tree.Take(t, "/srv/original"))
	})
}

func TestOldSecretsAndJobsAreRead(t *testing.T) {
	eachRelease(t, func(t *testing.T, b *box.Box) {
		variables := map[string]string{"OTHER": "not-a-real-variable"}
		for name, want := range map[string]string{"IN_FILE": "not-a-real-value", "FROM_COMMAND": "not-a-real-output", "FROM_VARIABLE": variables["OTHER"]} {
			if got, err := secret.Open(b.Dirs().Config).Lookup(name, func(name string) string { return variables[name] }); got != want {
				t.Errorf("%s is %q: %v", name, got, err)
			}
		}
		// Not through `jetable job --list`, which forgets a job after 30 days.
		jobs, err := job.List(b.Dirs())
		if err != nil || len(jobs) != 1 || jobs[0].Outcome != job.Done || jobs[0].Ended.Before(jobs[0].Started) {
			t.Fatalf("%+v: %v", jobs, err)
		}
		box.Holds(t, b.Read(jobs[0].File)+b.Read(jobs[0].Report), "Write a report.\nfinished")
		box.Holds(t, b.Must("diff", jobs[0].Receipt), "+finished")
	})
}

func TestOldSettingsTrustAndLoginsAreUsed(t *testing.T) {
	eachRelease(t, func(t *testing.T, b *box.Box) {
		box.Holds(t, b.Must("run", "--", "printenv", "FROM_PROJECT"), "yes") // its jetable.toml needs trust
		b.Project = "/srv/job"
		box.Holds(t, b.Must("run", "--agent", "mine", "--", "sh", "-c", "cat ~/.mine/login.json ~/.mine/talks/first"), `{"user": "example"}`, "said")
	})
}

// An archive has no disk or memory, so today's jetable makes those, and they are put under the old records.
func TestAnOldKeptSandboxStartsAndIsRestored(t *testing.T) {
	eachRelease(t, func(t *testing.T, b *box.Box) {
		b.Project = "/srv/kept"
		t.Cleanup(func() { b.Run("rm", "--force", "today", "kept") })
		spec, err := supervisor.ReadSpec(b.Dirs(), "kept")
		if err != nil {
			t.Fatal(err)
		}
		state := filepath.Join(b.Dirs().Sandboxes(), "kept/state.json")
		before := b.Read(state)
		b.Must(append([]string{"run", "-d", "--keep", "--name", "today", "--"}, spec.Args...)...)
		b.Must("stop", "--save", "today")
		b.Must("snapshot", "today", "first")
		b.Host(`cd ~/.local/state/jetable/sandboxes; for dir in machine snapshots/first/machine; do rm -r kept/$dir; mv today/$dir kept/$dir; done`)

		box.Holds(t, b.Run("start", "kept").Stderr, "port 80 is at localhost:18080")
		box.Holds(t, b.Must("exec", "kept", "--", "sh", "-c", "echo $GIVEN $IN_FILE; cat count count.held"), "yes "+spec.Secrets[0].Placeholder+"\n11\n11")
		b.Must("restore", "kept", "first")
		if got := b.Must("exec", "kept", "--", "cat", "count", "count.held") + " " + b.Read("count"); got != "1\n1 1\n" {
			t.Errorf("after the restore: %q", got)
		}
		b.Must("stop", "--save", "kept")
		expectCovers(t, b.Read(state), before) // what it has spent, its later rule, its port and its command
	})
}
