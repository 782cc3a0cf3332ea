//go:build linux

package receipt

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/tree"
)

// The agent "script" runs its argument, in which $turn is the program for hooks.
const scriptAgent = `
[agents.script]
command = ["bash", "-ec"]
env = { turn = "{turn}" }
`

func lines(each ...string) string { return strings.Join(each, "\n") }

func TestEachCommandIsATurn(t *testing.T) {
	b := box.New(t).Behind(settings.Process, "")
	b.Must("run", "--", "touch", "a b")
	box.Equal(t, b.Turns(), `1 "" ["touch 'a b'"] [a b]`)

	b.Must("run", "-d", "--name", "box", "--", "sh", "-c", "touch early; exec sleep 1000")
	defer b.Run("stop", "box")
	box.Await(t, "the first file", func() bool { return strings.Contains(b.Host("ls"), "early") })
	b.Must("exec", "box", "--", "touch", "one")
	b.Must("cp", "one", "box:"+b.Project+"/copied")
	expect(t, b.Run("exec", "box", "--", "no-such-program"), 127)
	b.Must("exec", "box", "--", "mv", "one", "three")
	box.Equal(t, b.Turns("box"), lines(`0 "" [] [early]`, `1 "" ["touch one"] [copied one]`, `2 "" ["no-such-program"] []`, `3 "" ["mv one three"] [three]`))

	b.Must("undo", "box", "--turn", "3")
	expect(t, b.Run("turns"), 0, "1 file, undone", "$ mv one three", "(before the first turn)")
	expect(t, b.Run("receipt"), 0, "Turn 3 at", "renamed  one -> three")
	expect(t, b.Run("receipt", "--json"), 0, `"turns": [`, `"mv one three"`)
}

func TestAnExecDuringAnAgentsTurn(t *testing.T) {
	b := box.New(t).Behind(settings.Process, scriptAgent)
	b.Must("script", "-d", "--name", "box", "--", `touch start; $turn begin First; $turn run touch before; touch before
		until test -e go; do sleep 0.05; done; touch after; $turn end; touch late; echo '{"prompt": "Second"}' | $turn begin --json; touch last`)
	box.Await(t, "the agent's turn", func() bool { return strings.Contains(b.Host("ls"), "before") })
	b.Must("exec", "box", "--", "touch", "during")
	b.Write("go", "")
	b.Must("wait", "box")
	box.Equal(t, b.Turns(), lines(`0 "" [] [start]`, `1 "First" ["touch before"] [after before late]`, `2 "" ["touch during"] [during]`, `3 "Second" [] [last]`))
}

func TestTheWholeRunIsUndoneWhateverTheMarks(t *testing.T) {
	const work = `echo $RANDOM >>README; rm -rf src/1; mkdir -p new; mv src/2 new/$RANDOM || :; mkdir src/2`
	for name, c := range map[string]struct {
		script string
		turns  int
	}{
		"missing": {work + ";" + work, 1},
		"false": {`$turn end; work; $turn begin $'\e[2J\xff'; $turn begin "$(seq 20000)"; work; $turn end; $turn end; work
			echo '{"prompt": [' | $turn begin --json; work; ! $turn rewind; echo '{"agent_id": "a"}' | $turn begin --json`, 4},
		"flood": {`for i in 1 2 3 4; do (for j in $(seq 25); do $turn begin $i; echo $j >>README; $turn run $j; $turn end; done) & done; work; wait`, 100},
	} {
		t.Run(name, func(t *testing.T) {
			b := repository(t).Behind(settings.Process, scriptAgent)
			before := tree.Take(t, b.Project)
			b.Must("script", "--", fmt.Sprintf("work() { %s; }; %s", work, c.script))
			if told := strings.Split(b.Turns(), "\n"); len(told) < c.turns || len(told) > c.turns+1 {
				t.Errorf("%d turns, want %d", len(told), c.turns)
			}
			if shown := b.Must("turns") + b.Must("receipt") + b.Must("receipt", "--html"); strings.Contains(shown, "\x1b") {
				t.Error("a prompt reached the terminal as it was")
			}
			b.Must("undo")
			tree.Take(t, b.Project).Expect(t, before)
		})
	}
}
