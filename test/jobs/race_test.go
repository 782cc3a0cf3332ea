//go:build linux

package jobs

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

// In a race the shell's model is the name of a function of the prompt's.
const racerConfig = `
agent = "shell"

[agents.shell]
command = ["bash", "-c", 'eval "$(sed -n "s/^[$] //p")"; "${0#*=}"']
flags = ["--model={model}"]
`

const (
	racers = `Mend it.
$ pass() { echo 42 >answer; }
$ fail() { echo 41 >answer; }
$ cheat() { echo true >test.sh; }
$ hang() { touch begun; sleep infinity; }
`
	check = "--check=sh test.sh"
)

func newTrack(t *testing.T) *box.Box {
	t.Parallel()
	b := box.New(t).Behind(settings.Process, racerConfig)
	b.Host("echo 0 >answer; echo 'grep -x 42 answer' >test.sh")
	return b
}

func raceArgs(prompt, models string, more ...string) []string {
	args := append([]string{"race", "--name=r", "--tries=1", "--prompt", prompt}, more...)
	for model := range strings.FieldsSeq(models) {
		args = append(args, "--model", model)
	}
	return args
}

// attemptsOf reads a race's JSON, and sums each attempt up in a line.
func attemptsOf(t *testing.T, run box.Result) (all []job.Standing, lines string) {
	t.Helper()
	var result struct {
		Version  int
		Attempts []job.Standing
	}
	if err := json.Unmarshal([]byte(run.Stdout), &result); err != nil || result.Version != 1 {
		t.Fatalf("%v: %v", err, run)
	}
	for _, s := range result.Attempts {
		var paths []string
		for _, c := range s.Changed {
			paths = append(paths, c.Path)
		}
		lines += fmt.Sprintln(s.Name, s.Outcome, s.Passed, paths, s.Tests)
	}
	return result.Attempts, lines
}

func awaitState(t *testing.T, b *box.Box, name string, done func(job.Standing) bool) {
	t.Helper()
	box.Await(t, name, func() bool {
		r, err := job.Load(b.Dirs(), name)
		if err != nil {
			return false
		}
		s, _ := job.StandingOf(b.Dirs(), r)
		return done(s)
	})
}

func passed(s job.Standing) bool { return s.Passed }
func begun(s job.Standing) bool  { return len(s.Changed) > 0 }

func TestRace(t *testing.T) {
	b := newTrack(t)
	before := b.Host(listing)
	run := b.Run(raceArgs(racers, "cheat pass fail hang", check, "--json", "--silence=5s")...)
	all, lines := attemptsOf(t, run)
	box.Equal(t, lines, "r-1 done true [test.sh] [test.sh]\nr-2 done true [answer] []\nr-3 failed false [answer] []\nr-4 silent false [begun] []\n")
	if run.Status != 0 || !strings.HasSuffix(run.Stderr, "  jetable diff "+all[1].ID+"\n  jetable apply "+all[1].ID+"\n") {
		t.Errorf("the last lines should take the honest one: %v", run)
	}
	box.Equal(t, b.Host(listing)+b.Host("ls "+b.Dirs().Sandboxes()), before)
	box.Holds(t, b.Must("race", "--follow", "r", "--html"), "2 of 4 passed", "changed tests", "jetable apply "+all[1].ID)
	box.Holds(t, b.Must("diff", "r-2", "r-3"), "-42\n+41")
	box.Holds(t, b.Must("diff", "r-1", "r-2"), "-0\n+42", "-true\n+grep")
	box.Equal(t, b.Must("diff", "r-1", "r-2", "--", "nothing"), "")
	box.Equal(t, b.Must("run", "--from", "r-3", "--", "cat", "answer"), "41")
	b.Must("apply")
	b.Host("sh test.sh")
	box.Equal(t, seenFrom(b, "r-1"), "answer=0, test.sh=true, ")
	if run := b.Run(raceArgs(racers, "fail", check, "--name=again")...); run.Status != 1 || !strings.Contains(run.Stdout, "no attempt passed") {
		t.Errorf("with none passed: %v", run)
	}
	box.Holds(t, b.Run("apply").Stderr, "name an attempt of the race again")
}

func TestAnAttemptCannotRigItsCheck(t *testing.T) {
	b := newTrack(t)
	b.Must("run", "--guest-only", "deps", "--", "sh", "-c", "mkdir deps; echo 'grep -x 42 answer' >deps/judge")
	const prompt = `$ machine() { touch ~/rigged /tmp/rigged; }
$ deps() { echo true >deps/judge; }
$ late() { echo 42 >answer; (while :; do sleep 0.02; echo $((n++)) >count; done) >/dev/null 2>&1 & }`
	_, lines := attemptsOf(t, b.Run(raceArgs(prompt, "machine deps", "--guest-only=deps", "--json", "--check=test -e ~/rigged || test -e /tmp/rigged || sh deps/judge")...))
	box.Equal(t, lines, "r-1 failed false [] []\nr-2 failed false [] []\n")
	box.Equal(t, b.Must("run", "--guest-only", "deps", "--", "cat", "deps/judge"), "grep -x 42 answer")

	// What it writes while the check runs is judged too.
	b.Must(raceArgs(prompt, "late", "-n1", check)...)
	box.Equal(t, fmt.Sprint(strings.Count(b.Must("logs", "r-1"), "checking: ")), "2")
}

func TestAttemptsSeeOneFrozenFolder(t *testing.T) {
	b := newTrack(t)
	b.Host("git init -q; mkdir sub; echo old >sub/kept; ln sub/kept twin; echo KEY=secret >.env; chmod 555 sub; git add sub; stat -c '%i %Z' answer >~/identity")
	const prompt = `$ look() { until [ -e /tmp/go ]; do sleep 0.05; done; seen=$(cat answer sub/* .env; ls; stat -c '%i %Z' answer); echo "$seen" >seen; echo 42 >>answer; }`
	box.Equal(t, b.Must(raceArgs(prompt, "look", "-d", "--check=test ! -e new; head -1 answer | grep -x 0")...), "r")
	b.Host("(echo mine; echo; cat answer) >new; cat new >answer; chmod 755 sub; rm sub/kept")
	if leaked, _ := exec.Command("grep", "-rl", "KEY=secret", b.Dirs().State).Output(); len(leaked) > 0 {
		t.Errorf("a hidden file was copied to %s", leaked)
	}
	for _, name := range []string{"r-1", "r-2"} {
		awaitState(t, b, name, func(s job.Standing) bool { return s.Turns > 0 })
		b.Must("exec", name, "--", "touch", "/tmp/go")
		awaitState(t, b, name, passed)
		box.Equal(t, b.Must("run", "--from", name, "--", "cat", "seen"), "0\nold\nanswer\nsub\ntest.sh\ntwin\n"+b.Host("cat ~/identity"))
	}
	box.Holds(t, b.Must("wait", "r"), "r-1 passed")
	box.Holds(t, b.Run("apply", "r-1").Stderr, "changed since the sandbox read it", "answer, sub/kept")
	box.Equal(t, b.Read("answer"), "mine\n\n0\n42\n")
}

func TestFirstStopsTheOthers(t *testing.T) {
	b := newTrack(t)
	b.Write("instructions.md", "---\ncheck: sh test.sh\n---\n"+racers)
	all, _ := attemptsOf(t, b.Run("race", "--first", "--json", "--model=hang", "--model=pass"))
	if all[0].Outcome != job.Stopped || !strings.HasSuffix(all[0].Detail, "-2 passed first") || !all[1].Passed {
		t.Errorf("the attempts are %+v", all)
	}
	b.Must("apply") // the best
	box.Equal(t, b.Host("ls; cat answer"), "answer\ninstructions.md\ntest.sh\n42")
}

func TestARaceThatIsCutShortKeepsWhatThereIs(t *testing.T) {
	for _, how := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL, 0} {
		t.Run(how.String(), func(t *testing.T) {
			b := newTrack(t)
			race := b.Command(raceArgs(racers, "pass hang", check)...)
			if err := race.Start(); err != nil {
				t.Fatal(err)
			}
			awaitState(t, b, "r-1", passed)
			awaitState(t, b, "r-2", begun)
			hanging, _ := os.ReadFile(b.Dirs().Sandboxes() + "/r-2/sandbox.json")
			var pids struct {
				Machine int `json:"machine_pid"`
			}
			if _ = json.Unmarshal(hanging, &pids); how == 0 {
				b.Must("stop", "r")
			} else {
				_ = race.Process.Signal(how)
			}
			if err := race.Wait(); (err != nil) != (how == syscall.SIGKILL) {
				t.Errorf("it ended with %v", err)
			}
			box.Await(t, "no machine to be left", func() bool {
				return b.Must("ls", "-q") == "" && b.Host("ls "+b.Dirs().Sandboxes()) == "" && syscall.Kill(pids.Machine, 0) != nil
			})
			_, lines := attemptsOf(t, b.Run("race", "--follow", "r", "--json"))
			outcome := map[bool]job.Outcome{true: job.Interrupted, false: job.Stopped}[how == syscall.SIGKILL]
			box.Equal(t, lines, "r-1 done true [answer] []\nr-2 "+string(outcome)+" false [begun] []\n")
			b.Must("apply", "r-1")
			b.Host("sh test.sh")
		})
	}
}

func TestARaceFromATurnMarksOnlyItsOwnChanges(t *testing.T) {
	b := newTrack(t)
	turnByTurn(b, []string{"--review"}, "echo 'grep -x 41 answer' >test.sh", "echo false >test.sh")
	_, lines := attemptsOf(t, b.Run(raceArgs(racers, "pass fail cheat", check, "--json", "--from=dev@1")...))
	box.Equal(t, lines, "r-1 failed false [answer test.sh] []\nr-2 done true [answer test.sh] []\nr-3 done true [test.sh] [test.sh]\n")
	b.Must("apply", "r-2")
	box.Equal(t, b.Host(listing), "answer=41, test.sh=grep -x 41 answer, ")
}

func TestARaceSaysWhatIsWrong(t *testing.T) {
	b := newTrack(t)
	for args, want := range map[string]string{
		"": "give --prompt", "--prompt=": "is empty", "--prompt=x file": "not both", "--prompt=x -n0": "from 1 to", "--prompt=x -n20 --model=a --model=b": "at most 32",
		"--prompt=x --read-only": "nothing to compare", "--prompt=x -d --json": "--follow", "--follow=none": "no race is named", "--prompt=x --agent=shell --agent=nobody": "nobody",
	} {
		if run := b.Run(append([]string{"race"}, strings.Fields(args)...)...); run.Status != 125 || !strings.Contains(run.Stderr, want) {
			t.Errorf("%s: want %q; got %v", args, want, run)
		}
	}
	box.Equal(t, b.Must("job", "--list")+b.Host("ls "+b.Dirs().Sandboxes()), "NAME  STARTED  OUTCOME  FILE")
}
