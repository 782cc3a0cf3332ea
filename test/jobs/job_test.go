//go:build linux

package jobs

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
	"github.com/jetable/jetable/test/fixture/model"
)

func TestAJobRunsOnceAndKeepsTheEarlierReport(t *testing.T) {
	b := newBox(t)
	b.Write("rapport.md", "earlier")
	long := strings.Repeat("Une très longue consigne.\n", 40000)
	b.Write("Consignes.md", long+"$ ls >seen; grep -c '^Une très longue' /tmp/prompt >rapport.md; rm Consignes.*\n")
	result := b.Run("job")

	r := ended(t, b, job.Done)
	if result.Status != 0 || result.Stdout != "" || b.Read("rapport.md") != "40000\n" || b.Read(marked(b, "rapport.20*.md")[0]) != "earlier" || !strings.HasPrefix(b.Read(r.File), long) {
		t.Errorf("got %v", result)
	}
	box.Holds(t, b.Read("seen"), ".running.md")
	box.Holds(t, b.Run("job").Stderr, "there is no consignes.md")
	box.Holds(t, b.Run("job", r.File).Stderr, "no job runs twice")
	box.Holds(t, b.Must("job", "--list"), r.Name, "done")
}

func TestWhatCannotRunIsNotClaimed(t *testing.T) {
	for want, text := range map[string]string{
		"has no instructions":       "\n",
		"has no key and no login":   "---\nagent: claude\n---\nGo.",
		"jetable trust":             "---\nallow: no.test\n---\nGo.",
		"no such preset":            "---\ndeny: @nmp\n---\nGo.",
		"is not the top of one":     "---\nfresh: true\n---\nGo.",
		`did you mean "timeout"?`:   "---\ntimeuot: 1h\n---\nGo.",
		"which is read-only; use -": "---\nread-only: true\n---\nGo.",
	} {
		b := box.New(t).Behind(settings.VM, userConfig) // where an agent need not be on the host
		b.Write("instructions.md", text)
		if strings.Contains(text, "agent:") {
			b.Must("trust", "instructions.md")
		}
		for _, args := range [][]string{{"job", "--yes"}, {"job", "-d"}} {
			result := b.Run(args...)
			if box.Holds(t, result.Stderr, want); result.Status != 125 || b.Host("ls") != "instructions.md" {
				t.Errorf("%q: %v", text, result)
			}
		}
	}
}

func TestTheCheckDecides(t *testing.T) {
	for _, c := range []struct {
		want         job.Outcome
		check, agent string
		tries        int
	}{
		{job.Done, `test -e mended || { echo "missing $((6*7))"; false; }`, "grep -q 'missing 4[2]' /tmp/prompt && touch mended; exit 9", 2},
		{job.CheckFailed, "|\n  false\n  true", "echo All is well.", 3},
		{job.AgentFailed, "false", "exit 9", 3},
	} {
		t.Run(string(c.want), func(t *testing.T) {
			b := newBox(t)
			b.Write("instructions.md", "---\ncheck: "+c.check+"\n---\n$ "+c.agent)
			result := b.Run("job")
			if r := ended(t, b, c.want); r.Tries != c.tries || result.Status != c.want.Status() {
				t.Errorf("%d tries: %v", r.Tries, result)
			}
			if turns := strings.Split(b.Turns(), "\n"); len(turns) != c.tries {
				t.Errorf("the turns are %q", turns)
			} else {
				box.Holds(t, turns[0], `1 "$ `)
				box.Holds(t, turns[1], `2 "The job is not done`)
			}
			box.Holds(t, b.Read("report.md"), "The agent wrote no report", string(c.want))
		})
	}
}

func TestEachWayOfEndingIsRecorded(t *testing.T) {
	t.Parallel()
	kill := func(pid int, signal syscall.Signal) { _ = syscall.Kill(pid, signal) }
	for _, c := range []struct {
		want job.Outcome
		flag string
		end  func(b *box.Box, cli int, s supervisor.Record)
	}{
		{job.TimedOut, "--timeout=15s", nil},
		{job.Silent, "--silence=12s", nil},
		{job.Crashed, "--isolation=vm", func(_ *box.Box, _ int, s supervisor.Record) { kill(s.Machine, syscall.SIGKILL) }},
		{job.Stopped, "--silence=0", func(b *box.Box, _ int, s supervisor.Record) { b.Must("stop", s.Name) }},
		// What a power cut leaves: no process, and a record that says "running".
		{job.Interrupted, "--silence=0", func(_ *box.Box, cli int, s supervisor.Record) {
			kill(cli, syscall.SIGKILL)
			kill(s.Supervisor, syscall.SIGKILL)
		}},
	} {
		t.Run(string(c.want), func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			b.Write("instructions.md", "$ echo half >partial; echo working; sleep 600")
			cli := b.Command("job", "--name", "night", c.flag)
			if err := cli.Start(); err != nil {
				t.Fatal(err)
			}
			if c.end != nil {
				box.Await(t, "the agent", func() bool { return strings.Contains(b.Run("logs", "night").Stdout, "| working") })
				s, err := supervisor.ReadRecord(b.Dirs(), "night")
				if err != nil {
					t.Fatal(err)
				}
				c.end(b, cli.Process.Pid, s)
			}
			_ = cli.Wait()
			box.Holds(t, b.Must("job", "--list"), string(c.want))
			r := ended(t, b, c.want)
			if status := cli.ProcessState.ExitCode(); status != c.want.Status() && status != -1 || b.Read("partial") != "half\n" {
				t.Errorf("status %d", status)
			}
			box.Holds(t, b.Must("receipt", r.Receipt, "--json"), `"partial"`)
		})
	}
}

func TestABudgetEndsTheRealAgentOnATerminal(t *testing.T) {
	b := newBox(t)
	b.Env = append(b.Env, "ANTHROPIC_API_KEY=sk-fixture-0123456789abcdef", "TERM=xterm")
	m := model.New(model.Run("echo half >partial; until test -e shown; do sleep 0.1; done"), model.Run("touch too-late"))
	internet.InNamespace(t, filepath.Dir(box.Roots())).Site("api.anthropic.com", m)
	b.Write("instructions.md", "---\nmax-tokens: 1000\ncheck: test -e too-late\n---\nWork for ever.")

	cli := b.Command("job", "--agent", "claude", "--isolation", "gvisor")
	terminal := b.Terminal(cli)
	terminal.Expect(`\d+s · 1,050 tokens[^\r]* · \$ echo half`)
	b.Write("shown", "")
	terminal.Expect(`budget after`)
	_ = cli.Wait()
	if ended(t, b, job.OverBudget); len(m.Requests()) != 1 || b.Read("partial") != "half\n" {
		t.Errorf("the model had %d calls", len(m.Requests()))
	}
}

func TestADetachedJobOutlivesItsTerminal(t *testing.T) {
	b := newBox(t)
	b.Write("instructions.md", `$ until test -e go; do sleep 0.2; done; printf 'late \033[31mwords\n'; echo mine >report.md`)
	shell := b.HostCommand("sh", "-c", `"$0" job -d --name night; sleep 600`, box.Program())
	b.Terminal(shell).Expect("night\r\n")
	_ = syscall.Kill(-shell.Process.Pid, syscall.SIGHUP)
	if len(marked(b, "instructions.*.running.md")) != 1 {
		t.Fatal("the file was not claimed by the time that -d returned")
	}
	b.Write("second.md", "$ true")
	box.Holds(t, b.Run("job", "second.md").Stderr, "another job is working in")

	b.Write("go", "")
	log := b.Must("logs", "-f", "night")
	if box.Holds(t, log, `| late \x1b[31mwords`, "done after"); strings.Contains(log, "\x1b") || b.Read("report.md") != "mine\n" {
		t.Errorf("the log is not plain: %q", log)
	}
	ended(t, b, job.Done)
}

func TestAMachineStaysUntilItIsStopped(t *testing.T) {
	b := newBox(t)
	b.Write("instructions.md", "$ echo kept >/tmp/state")
	t.Cleanup(func() { b.Run("stop", "up") })
	box.Holds(t, b.Must("job", "--name", "up", "--stay", "-p", "0:8080"), "http://localhost:")
	ended(t, b, job.Done)
	box.Holds(t, b.Must("exec", "up", "--", "cat", "/tmp/state"), "kept")
	b.Must("stop", "up")
	if left := b.Host("ls -A " + b.Dirs().Sandboxes()); left != "" {
		t.Errorf("%s is left", left)
	}
}
