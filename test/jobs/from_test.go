//go:build linux

package jobs

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// listing prints each file with its content, on one line.
const listing = `for f in $(find . -name .git -prune -o -type f -print | sort); do printf '%s=%s ' "${f#./}" "$(tr '\n' , <$f)"; done`

func seenFrom(b *box.Box, from string) string {
	return b.Must("run", "--from", from, "--", "sh", "-c", listing)
}

// turnByTurn runs each script as a turn of the sandbox dev, which then ends.
func turnByTurn(b *box.Box, flags []string, scripts ...string) {
	b.Must(append(append([]string{"run", "-d", "--name", "dev"}, flags...), "--", "sleep", "infinity")...)
	for _, script := range scripts {
		b.Must("exec", "dev", "--", "sh", "-ec", script)
	}
	b.Must("stop", "dev")
}

var threeTurns = []string{"echo 1 >>a; mkdir d; echo x >d/x", "echo 2 >>a; mv old moved; rm gone", "echo 3 >>a; rm -r d; mkdir -p .vscode; echo t >.vscode/tasks.json"}

func TestFromShowsEachTurn(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{nil, {"--review"}} {
		b := newBox(t)
		b.Host("echo 0 >a; mkdir old; echo o >old/o; echo g >gone")
		turnByTurn(b, flags, threeTurns...)
		b.Must("run", "--", "sh", "-c", "echo another >later; echo another >>a")
		b.Host("echo mine >>a")
		before := b.Host(listing)
		last := ".vscode/tasks.json=t, a=0,1,2,3, moved/o=o, "
		for from, want := range map[string]string{
			"dev@0": "a=0, gone=g, old/o=o, ", "dev@1": "a=0,1, d/x=x, gone=g, old/o=o, ", "dev@2": "a=0,1,2, d/x=x, moved/o=o, ", "dev@3": last, "dev": last,
		} {
			if got := seenFrom(b, from); got != want {
				t.Errorf("with %v, %s shows %q; want %q", flags, from, got, want)
			}
		}
		b.Must("run", "--from", "dev@1", "--name", "second", "--", "sh", "-c", "echo new >n; rm a")
		box.Equal(t, seenFrom(b, "second"), "d/x=x, gone=g, n=new, old/o=o, ")
		box.Equal(t, b.Host(listing), before)
		box.Holds(t, b.Must("diff"), "+another") // and not what the later ones hold
	}
}

func TestApplyingFromATurnDropsTheLaterOnesAndKeepsOthersWork(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Host("seq 9 >a; echo 0 >b")
	turnByTurn(b, nil, "sed -i s/3/one/ a; echo 1 >b", "sed -i s/6/two/ a; echo 2 >second")
	b.Must("run", "--", "sh", "-c", "echo another >later; echo another >>b")
	b.Host("sed -i s/9/mine/ a")
	b.Must("run", "--from", "dev@1", "--name", "again", "--", "sh", "-c", "sed -i s/^1/again/ a")
	box.Equal(t, regexp.MustCompile(`(?m) *\|.*\n| \d+ files.*`).ReplaceAllString(b.Must("diff", "--stat", "again"), ""), " a second")
	b.Must("apply", "again")
	box.Equal(t, b.Host(listing), "a=again,2,one,4,5,6,7,8,mine, b=1,another, later=another, ")
	b.Must("undo")
	box.Equal(t, b.Host(listing), "a=1,2,one,4,5,two,7,8,mine, b=1,another, later=another, second=2, ")
}

func TestApplyingFromATurnInARepository(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	const commit = "git add -A; git -c user.name=a -c user.email=a@localhost commit -qm "
	b.Host("git init -q; mkdir d; for n in $(seq 20); do echo $n >d/$n; done; echo 0 >line; " + commit + "zero")
	s := b.Start("--name", "dev") // whose own command is turn 1
	s.Must("echo 1 >one; " + commit + "one")
	b.Host("touch one; git status")
	s.Must("mv d e; echo 2 >line; git init -q inner; " + strings.Replace(commit, "-A", "d e line", 1) + "two")
	b.Host("echo mine >line")
	s.Must("mv e g; echo 3 >line")
	b.Must("run", "--from", "dev@2", "--name", "again", "--", "sh", "-ec", `test "$(git status --short; cat d/7)" = 7; echo 4 >four; `+commit+"four")
	applied := b.Run("apply", "again")
	if applied.Status != 1 || !strings.Contains(applied.Stderr, "conflict in line") { // its later turn wrote over an edit of the user's
		t.Errorf("apply: %v", applied)
	}
	box.Equal(t, b.Host("git fsck --no-dangling; echo $(git log --format=%s; git status --short; ls; cat d/7)"), "four one zero M line d four line one 7")
}

func TestFromBringsNoHiddenFileBack(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Host("echo KEY=first >.env")
	turnByTurn(b, []string{"--show", ".env"}, "echo MORE=1 >>.env", "rm .env")
	for _, from := range []string{"dev@0", "dev@1"} {
		box.Equal(t, b.Must("run", "--from", from, "--", "sh", "-c", "cat .env 2>/dev/null; true"), "")
	}
	box.Equal(t, b.Must("run", "--from", "dev@0", "--show", ".env", "--", "cat", ".env"), "KEY=first")
	b.Must("run", "--from", "dev@0", "--show", ".env", "--name", "shown", "--", "true")
	box.Equal(t, b.Must("run", "--from", "shown", "--", "sh", "-c", "cat .env 2>/dev/null; true"), "")
}

func TestFromASandboxThatRunsHasItsGuestOnlyFiles(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	s := b.Start("--guest-only", "deps", "--name", "dev")
	s.Must("mkdir deps; echo installed >deps/lib; echo work >a")
	box.Equal(t, b.Must("run", "--guest-only", "deps", "--from", "dev", "--", "sh", "-c", "cat a deps/lib; echo spoilt >deps/lib"), "work\ninstalled")
	box.Equal(t, s.Must("cat deps/lib"), "installed")
}

func TestFromSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Must("run", "--name", "dev", "--", "touch", "a")
	for from, want := range map[string]string{"dev@7": "has no turn 7", "nobody": "no receipt", "dev@x": "dev@3", "@1": "dev@3"} {
		box.Holds(t, b.Run("run", "--from", from, "--", "true").Stderr, want)
	}
	b.Write("jetable.toml", `from = "dev"`)
	box.Holds(t, b.Run("run", "--", "true").Stderr, "give --from")
	elsewhere := b.Command("run", "--from", "dev", "--", "true")
	elsewhere.Dir = t.TempDir()
	box.Holds(t, b.Finish(elsewhere).Stderr, "run this there")
	box.Equal(t, b.Host("ls "+b.Dirs().Sandboxes()), "")
}

func TestApplyWarnsOfWhatWasReadAndHasChanged(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Host("for f in edited deleted same unread; do echo 0 >$f; done")
	b.Must("run", "--review", "--", "sh", "-c", "cat edited deleted same >out")
	b.Host("echo 1 >edited; rm deleted; echo 1 >unread")
	box.Holds(t, b.Run("apply").Stderr, "changed since the sandbox read it", ": deleted, edited\n")
}

func TestBisect(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Host("echo good >state")
	turnByTurn(b, nil, "touch 1", "touch 2 passing", "true", "touch 4; rm passing", "echo bad >state", "touch 6", "touch 7", "touch 8")
	before := b.Host(listing)
	for _, c := range []struct {
		command, result string
		turn, runs      int
	}{{"grep good state", "found", 5, 5}, {"! test -e passing", "found", 2, 4}, {"test -e 1", "failed-from-start", 0, 1}, {"true", "never-fails", 0, 8}} {
		run := b.Run("bisect", "--json", "--", "sh", "-c", "touch litter; "+c.command)
		var got struct {
			Result string
			Turn   int
			Runs   []struct{ Turn int }
		}
		if err := json.Unmarshal([]byte(run.Stdout), &got); err != nil || got.Result != c.result || got.Turn != c.turn || len(got.Runs) != c.runs || (run.Status == 0) != (c.turn > 0) {
			t.Errorf("%s: want %+v; got %v", c.command, c, run)
		}
	}
	box.Equal(t, b.Host(listing), before)
	box.Holds(t, b.Run("bisect", "--", "./missing").Stdout, "failed from the start")
	text := b.Must("bisect", "dev", "--", "grep", "good", "state")
	box.Holds(t, text, "turn 5 of", "echo bad >state", "-good\n+bad")
	b.Must(strings.Fields(regexp.MustCompile("`jetable (undo .*)` takes").FindStringSubmatch(text)[1])...)
	box.Equal(t, b.Read("state"), "good\n")
}
