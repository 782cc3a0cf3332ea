//go:build linux && slow

package agents

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/model"
)

func attemptsOf(t *testing.T, run box.Result) []job.Standing {
	t.Helper()
	var result struct{ Attempts []job.Standing }
	if err := json.Unmarshal([]byte(run.Stdout), &result); err != nil {
		t.Fatalf("%v: %v", err, run)
	}
	return result.Attempts
}

func TestClaudeCodeAndOpenCodeRace(t *testing.T) {
	serveModel(t, model.Run(`case $(hostname) in
*-1) sed -i 's/a - b/a + b/' cart.py ;;
*-2) sed -i 's/a - b/a * b/' cart.py ;;
*-3) sed -i 's/== 5/== -1  # <b>so it passes<\/b>/' test_cart.py ;;
*-4) echo thinking >notes; sleep 3000 ;;
esac`), model.Say("It is mended."))
	b := box.New(t).Behind(settings.GVisor, "")
	b.Env = append(b.Env, "ANTHROPIC_API_KEY="+key, "TERM=xterm-256color")
	b.Write("cart.py", "def total(a, b):\n    return a - b\n")
	b.Write("test_cart.py", "from cart import total\n\nassert total(2, 3) == 5\n")
	terminal := b.Terminal(b.HostCommand("sh", "-c", `"$0" race --name shop -n2 --agent claude --agent opencode --tries 1 --silence 100s `+
		`--prompt 'Mend the total.' --check 'python3 -B test_cart.py'; echo "ended with $?."`, box.Program()))
	terminal.Expect(`1 +\w{8} +claude +working`)
	terminal.Expect(`3 +\w{8} +opencode +done +1 +1 file +\S.* +passed, changed tests`)
	winner := terminal.Expect(`(?s)1 +(\w{8}) +claude +done +1 +1 file [^\n]*passed\s+2 +\w{8} +claude +failed[^\n]*failed\s+3[^\n]*\n4 +\w{8} +opencode +silent`)[1]
	terminal.Expect(`jetable apply ` + winner + `\s+ended with 0\.`)

	var got []string
	for _, s := range attemptsOf(t, b.Run("race", "--follow", "shop", "--json")) {
		got = append(got, fmt.Sprint(s.Agent, " ", s.Outcome, " ", s.Changed[0].Path, " ", s.Tests, " ", s.Usage.Calls > 0))
	}
	box.Equal(t, strings.Join(got, "; "), "claude done cart.py [] true; claude failed cart.py [] true; opencode done test_cart.py [test_cart.py] true; opencode silent notes [] true")
	holds(t, "the page", b.Must("race", "--follow", "shop", "--html"), "2 of 4 passed", "AssertionError", "&lt;b&gt;so it passes", "It is mended.")
	b.Must("apply", winner)
	box.Equal(t, b.Host("python3 -B test_cart.py; ls"), "cart.py\ntest_cart.py")
}

func TestOneBudgetCoversARace(t *testing.T) {
	m := serveModel(t, slices.Repeat([]model.Step{model.Run("true")}, 50)...)
	b := box.New(t).Behind(settings.GVisor, "")
	b.Env = append(b.Env, "ANTHROPIC_API_KEY="+key)
	const calls = 6
	run := b.Run("race", "-n2", "--json", "--prompt", "Go on.", "--max-tokens", fmt.Sprint(calls*(model.InputTokens+model.OutputTokens)))
	all := attemptsOf(t, run)
	if n := len(m.Requests()); run.Status != 1 || all[0].Outcome != job.OverBudget || all[1].Outcome != job.OverBudget || n > calls+2 {
		t.Errorf("after %d calls: %v", n, run)
	}
}

func TestAgentsGoOnFromAWarmTurn(t *testing.T) {
	s := sit(t, settings.VM)
	untouched := func() {
		t.Helper()
		body := s.model.Last().Body
		holds(t, "the conversation", body, "Primo", "Built.", "Quarto", "has figures", "rows: [(4242,)]")
		if strings.Contains(body, "Secundo") || s.model.Last().Key != key {
			t.Errorf("the model sees a later turn, or has the key %q", s.model.Last().Key)
		}
		box.Equal(t, s.Host("ls"), "later")
	}
	mend := []model.Step{model.Run("hostname >reports/by; echo has $(cat reports/may); " + sql("select n from orders")), model.Say("Inspected.")}

	// At the prompt, as it was.
	s.model.Play(slices.Concat(build, mend)...)
	branch := s
	branch.terminal = s.Terminal(s.HostCommand("sh", "-c", `"$0" --from dev@1; echo "jetable ended with $?."`, box.Program()))
	branch.terminal.Expect(`(?s)Primo.*Built\.`)
	branch.enter("Quarto", "Inspected")
	untouched()
	branch.enter("/exit", "(?s)`jetable --from \\w+` goes on.*jetable ended with 0\\.")

	// Started again, in that machine.
	s.model.Play(slices.Concat(build, mend)...)
	holds(t, "the answer", s.Must("--from", "dev@1", "--print", "Quarto"), "Inspected.")
	untouched()

	// Typed to, with a second try; and, for another model, started again.
	for _, flag := range []string{"--attempts=2", "--model=opus"} {
		s.model.Play(slices.Concat(build, mend, []model.Step{model.Run("touch second"), model.Say("Now it is there.")})...)
		all := attemptsOf(t, s.Run("race", "--from", "dev@1", "-n1", flag, "--json", "--prompt", "Quarto", "--check", "grep -q . reports/by; ls second"))
		for _, attempt := range all {
			if !attempt.Passed || attempt.Turns != 2 {
				t.Fatalf("%s: %+v\n%s", flag, attempt, s.Run("logs", attempt.Name).Stdout)
			}
			box.Equal(t, s.Must("run", "--from", attempt.ID, "--", "cat", "reports/by"), attempt.Name)
		}
		untouched()
	}

	// The first has noticed nothing.
	s.model.Play(slices.Concat(build, wreck, tidy, []model.Step{model.Say("Still here.")})...)
	s.enter("Quinto", "Still here")
	if body := s.model.Last().Body; strings.Contains(body, "Quarto") {
		t.Error("the first conversation has a branch's prompt")
	}
}

func TestOpenCodeGoesOnFromATurn(t *testing.T) {
	first, second := []model.Step{model.Run("echo 1 >one"), model.Say("Built.")}, []model.Step{model.Run("echo 2 >two"), model.Say("Added.")}
	m := serveModel(t, slices.Concat(first, second)...)
	s := sitting{Box: box.New(t), t: t, model: m}
	s.Env = append(s.Env, "ANTHROPIC_API_KEY="+key, "TERM=xterm-256color")
	s.terminal = s.Terminal(s.Command("opencode", "--name", "dev"))
	s.terminal.Expect("Ask anything")
	s.enter("Primo", "Built")
	awaitSnapshots(t, s.Box, 1)
	for _, ended := range []bool{false, true} {
		if m.Play(slices.Concat(first, second)...); ended {
			s.Must("stop", "dev")
		}
		run := s.Run("race", "-n1", "--from", "dev@1", "--tries=1", "--prompt", "Secundo", "--check", "cat one two")
		if run.Status != 0 {
			t.Fatalf("with its sandbox ended: %t: %v", ended, run)
		}
		holds(t, "the conversation", m.Last().Body, "Primo", "Built.", "Secundo")
	}
}
