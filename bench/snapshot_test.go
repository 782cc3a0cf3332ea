//go:build linux

package bench

import (
	"bufio"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
	"github.com/jetable/jetable/test/fixture/model"
)

func init() { needs = append(needs, box.Agent("claude")) }

// snapshotsKept is how many turns' snapshots a sandbox keeps.
const snapshotsKept = 20

// BenchmarkSnapshot takes snapshots of Claude Code at its prompt. A turn's are taken in the same way.
func BenchmarkSnapshot(t *testing.B) {
	n, m := internet.InNamespace(t, filepath.Dir(box.Roots())), model.New()
	for _, host := range model.Hosts {
		n.Site(host, m)
	}
	for _, kind := range []struct{ name, flag string }{{"throwaway", "--keep=false"}, {"kept", "--keep"}} {
		b := box.New(t)
		b.Env = append(b.Env, "ANTHROPIC_API_KEY=sk-fixture-0123456789abcdef0123456789abcdef", "TERM=xterm-256color")
		terminal := b.Terminal(b.Command("claude", kind.flag, "--name", kind.name))
		terminal.Expect(`bypass.{1,12}permissions.{1,12}on`)
		ask := func(prompt string) {
			terminal.Type(prompt)
			terminal.Expect(prompt)
			terminal.Type("\r")
			terminal.Expect(`ended\.`)
		}
		used := func(what string) {
			_, own := image.Space(b.Dirs().Sandboxes())
			figure{what: "disk of a " + kind.name + " agent, with " + what, unit: "MB", ours: float64(own) / 1e6, peer: "the limit", theirs: 300, atMost: 1}.print()
		}

		ask("Hello")
		longestSilence := listen(t, b, kind.name)
		var pauses, starts []time.Duration
		for i := range snapshotsKept {
			starts = append(starts, medians(1, func() { b.Must("run", "--", "true") })...)
			time.Sleep(time.Second)
			longestSilence()
			b.Must("snapshot", kind.name, strconv.Itoa(i))
			pauses = append(pauses, longestSilence())
		}
		slices.Sort(pauses)
		slices.Sort(starts)
		start := starts[len(starts)/2].Seconds()
		figure{what: "pause for a snapshot of a " + kind.name + " agent", unit: "s", ours: pauses[len(pauses)/2].Seconds(), peer: "a start", theirs: start, atMost: 0.5}.print()
		figure{what: "the longest such pause", unit: "s", ours: slices.Max(pauses).Seconds(), peer: "a start", theirs: start}.print()
		used("20 snapshots while idle")
		b.Must("rm", "--force", kind.name)
	}
}

// listen has the guest speak every 5 ms. Its result gives the longest silence since it was last called.
func listen(t *testing.B, b *box.Box, name string) func() time.Duration {
	command := b.Command("exec", name, "--", "bash", "-c", "exec 3<> <(:); while :; do echo; read -t 0.005 -u 3; done")
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var longest atomic.Int64
	lines := bufio.NewScanner(output)
	lines.Scan()
	go func() {
		for last := time.Now(); lines.Scan(); last = time.Now() {
			longest.Store(max(longest.Load(), int64(time.Since(last))))
		}
		_ = command.Wait()
	}()
	return func() time.Duration { return time.Duration(longest.Swap(0)) }
}
