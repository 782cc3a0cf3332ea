//go:build linux

package bench

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
	"github.com/jetable/jetable/test/fixture/model"
)

// BenchmarkRace starts four attempts from a turn of Claude Code. An agent is at work when the first command that it was told to run has begun.
func BenchmarkRace(t *testing.B) {
	const attempts, settle = 4, 5 * time.Second
	work := model.Run("touch working; sleep 100")
	n, m := internet.InNamespace(t, filepath.Dir(box.Roots())), model.New(work)
	for _, host := range model.Hosts {
		n.Site(host, m)
	}
	b := box.New(t)
	b.Env = append(b.Env, "ANTHROPIC_API_KEY=sk-fixture-0123456789abcdef0123456789abcdef", "TERM=xterm-256color")
	race := func(name string, count int, flags ...string) (seconds, memory float64) {
		time.Sleep(settle)
		before, start := available(b), time.Now()
		b.Must(append([]string{"race", "-d", "--name", name, "-n", fmt.Sprint(count), "--prompt", "Work."}, flags...)...)
		for i := range count {
			box.Await(t, "an attempt to work", func() bool {
				time.Sleep(100 * time.Millisecond)
				r, _ := job.Load(b.Dirs(), job.AttemptName(name, i+1))
				s, _ := job.StandingOf(b.Dirs(), r)
				return len(s.Changed) > 0
			})
		}
		seconds = time.Since(start).Seconds()
		time.Sleep(settle)
		memory = before - available(b)
		b.Must("stop", name)
		return seconds, memory
	}
	race("first", 1) // which brings in what all of them share
	start, _ := race("cold", 1)

	m.Play(model.Run("true"), model.Say("Ready."), work)
	time.Sleep(settle)
	before := available(b)
	terminal := b.Terminal(b.Command("claude", "--name", "dev"))
	terminal.Expect(`bypass.{1,12}permissions.{1,12}on`)
	terminal.Type("Hello")
	terminal.Expect("Hello")
	terminal.Type("\r")
	terminal.Expect(`Ready\.`)
	box.Await(t, "the turn's snapshot", func() bool {
		taken, _ := filepath.Glob(filepath.Join(b.Dirs().Sandboxes(), "dev/snapshots/turn.*"))
		return len(taken) > 0
	})
	time.Sleep(settle)
	agent := before - available(b)

	seconds, added := race("warm", attempts, "--from", "dev@1")
	figure{what: "four attempts from a warm turn, until all are at work", unit: "s", ours: seconds, peer: "one start", theirs: start, atMost: 3}.print()
	figure{what: "the memory that they add", unit: "MiB", ours: added, peer: "that agent", theirs: agent, atMost: 1.5}.print()
}
