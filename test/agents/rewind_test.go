//go:build linux && slow

package agents

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/model"
)

func sql(statements string) string {
	return `python3 -c 'import os, sqlite3, sys; db = sqlite3.connect(os.path.expanduser("~/shop.db"), isolation_level=None)
for s in sys.argv[1].split(";"): print("rows:", db.execute(s).fetchall())' "` + statements + `"`
}

var (
	build   = []model.Step{model.Run("mkdir reports; echo figures >reports/may; " + sql("create table orders(n); insert into orders values (4242)")), model.Say("Built.")}
	wreck   = []model.Step{model.Run("rm -r reports; " + sql("drop table orders")), model.Say("Wrecked.")}
	tidy    = []model.Step{model.Run("touch later"), model.Say("Tidied.")}
	inspect = []model.Step{model.Run("echo has $(cat reports/may); " + sql("select n from orders")), model.Say("Inspected.")}
)

// A sitting is Claude Code on a terminal, after three turns of which the second has wrecked what the first built.
type sitting struct {
	*box.Box
	t        *testing.T
	terminal *box.Terminal
	model    *model.Server
}

func sit(t *testing.T, wall settings.Wall) sitting {
	s := sitting{Box: box.New(t).Behind(wall, ""), t: t, model: serveModel(t, slices.Concat(build, wreck, tidy)...)}
	s.Env = append(s.Env, "ANTHROPIC_API_KEY="+key, "TERM=xterm-256color")
	s.terminal = s.Terminal(s.HostCommand("sh", "-c", `"$0" claude --name dev; echo "jetable ended with $?."`, box.Program()))
	s.terminal.Expect(claude.ready)
	for n, turn := range [][2]string{{"Primo", "Built"}, {"Secundo", "Wrecked"}, {"Tertio", "Tidied"}} {
		s.enter(turn[0], turn[1])
		if awaitEnd(t, s.Box, n+1); wall == settings.VM {
			awaitSnapshots(t, s.Box, n+1)
		}
	}
	box.Equal(t, s.Host("ls"), "later")
	s.model.Play(slices.Concat(build, inspect)...)
	return s
}

func awaitSnapshots(t *testing.T, b *box.Box, count int) {
	box.Await(t, "the turn's snapshot, which is not to have the next prompt", func() bool {
		taken, _ := filepath.Glob(filepath.Join(b.Dirs().Sandboxes(), "dev/snapshots/turn.*"))
		return len(taken) >= count
	})
}

func (s sitting) enter(text, answer string) {
	s.t.Helper()
	s.terminal.Type(text)
	s.terminal.Expect(strings.TrimPrefix(text, "/"))
	s.terminal.Type("\r")
	s.terminal.Expect(answer)
}

// sawOnlyTheFirstTurn checks the conversation of a turn that has inspected.
func (s sitting) sawOnlyTheFirstTurn(found ...string) {
	s.t.Helper()
	body := s.model.Last().Body
	holds(s.t, "the conversation", body, append(found, "Primo", "Built.", "Quarto", "has figures")...)
	for _, word := range []string{"Secundo", "Wrecked", "drop table", "Tertio", "Tidied"} {
		if strings.Contains(body, word) {
			s.t.Errorf("the model still sees %q", word)
		}
	}
	box.Equal(s.t, s.Host("ls"), "reports")
}

func (s sitting) continueAnew() {
	s.t.Helper()
	holds(s.t, "the answer", s.Must("claude", "--", "--continue", "-p", "Quarto"), "Inspected.")
	s.sawOnlyTheFirstTurn()
}

func TestRewindTakesBackDatabaseFolderAndConversation(t *testing.T) {
	s := sit(t, settings.VM)
	holds(t, "the rewind", s.Run("rewind", "1").Stderr, "rewound the machine, the conversation and")
	s.terminal.Expect(`(?s)Primo.*Built\.`) // drawn again
	s.enter("Quarto", "Inspected")
	s.sawOnlyTheFirstTurn("rows: [(4242,)]")

	s.Must("undo", "--redo")
	s.terminal.Expect(`(?s)Secundo.*Tidied\.`)
	box.Equal(t, s.Host("ls"), "later")
	s.enter("/exit", `jetable ended with 0\.`)
	holds(t, "the rewind", s.Run("rewind", "1").Stderr, "the sandbox has ended", "rewound the conversation and")
	s.continueAnew()
}

func TestRewindUnderAnAgentThatRemembers(t *testing.T) {
	s := sit(t, settings.GVisor)
	holds(t, "the rewind", s.Run("rewind", "1").Stderr, "the gvisor wall takes no snapshot", "quit it")
	s.enter("/exit", `jetable ended with 0\.`)
	s.continueAnew()
}
