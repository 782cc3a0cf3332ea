//go:build linux

package bench

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
	"github.com/jetable/jetable/test/fixture/model"
)

func init() { needs = append(needs, npmPeer("claude", "@anthropic-ai/claude-code")) }

// BenchmarkFirstScreen times Claude Code until its prompt is drawn, and until that shows a key.
func BenchmarkFirstScreen(t *testing.B) {
	const key, prompt = "sk-fixture-0123456789abcdef0123456789abcdef", `bypass.{1,24}permissions.{1,24}on`
	n, m := internet.InNamespace(t, filepath.Dir(box.Roots())), model.New()
	for _, host := range model.Hosts {
		n.Site(host, m)
	}
	b, native := box.New(t), box.New(t)
	b.Env = append(b.Env, "ANTHROPIC_API_KEY="+key, "TERM=xterm-256color")
	native.Env = append(native.Env, "ANTHROPIC_API_KEY="+key, "TERM=xterm-256color", "NODE_EXTRA_CA_CERTS="+box.Roots(), "IS_SANDBOX=1", "DISABLE_AUTOUPDATER=1")
	native.Write("../home/.claude/settings.json", `{"skipDangerousModePermissionPrompt": true}`)
	native.Write("../home/.claude.json", fmt.Sprintf(`{"hasCompletedOnboarding": true, "projects": {%q: {"hasTrustDialogAccepted": true}},
		"customApiKeyResponses": {"approved": [%q]}}`, native.Project, key[len(key)-20:]))

	drawn, typed, keys := map[string][]float64{}, map[string][]float64{}, 0
	measure := func(name string, b *box.Box, command *exec.Cmd) {
		start := time.Now()
		terminal := b.Terminal(command)
		terminal.Expect(prompt)
		drawn[name] = append(drawn[name], time.Since(start).Seconds())
		keys++
		letter := string('α' + rune(keys)) // which is not on the screen yet
		terminal.Type(letter)
		terminal.Expect(letter)
		typed[name] = append(typed[name], time.Since(start).Seconds())
	}
	t.Cleanup(func() { b.Run("rm", "--force", "dev", "copy") })
	for range 3 {
		b.Run("rm", "--force", "dev")
		measure("new", b, b.Command("claude", "--keep", "--name", "dev"))
	}
	for range 7 {
		time.Sleep(time.Second)
		b.Must("stop", "--save", "dev")
		command := native.HostCommand(peerProgram("claude"), "--permission-mode=bypassPermissions")
		measure("native", native, command)
		_ = command.Process.Kill()
		measure("saved", b, b.Command("attach", "dev"))
	}
	b.Must("stop", "--save", "dev")
	for n := range 2 + 7 { // the first two leave the memory unpacked
		b.Run("rm", "--force", "copy")
		time.Sleep(time.Second)
		name := "fork"
		if n < 2 {
			name = "unpacking"
		}
		measure(name, b, b.HostCommand("sh", "-ec", `"$0" fork dev copy; exec "$0" attach copy`, box.Program()))
	}
	median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }
	for _, f := range []figure{
		{what: "Claude Code's first screen, from a saved machine", ours: median(drawn["saved"]), theirs: median(drawn["native"]), atMost: 1.2},
		{what: "the same, until it shows a key", ours: median(typed["saved"]), theirs: median(typed["native"])},
		{what: "Claude Code's first screen, in one more fork of it", ours: median(drawn["fork"]), theirs: median(drawn["native"]), atMost: 1.2},
		{what: "the same, until it shows a key", ours: median(typed["fork"]), theirs: median(typed["native"])},
		{what: "Claude Code's first screen, in a new sandbox", ours: median(drawn["new"]), theirs: median(drawn["native"])},
	} {
		f.unit, f.peer = "s", "starting it natively"
		f.print()
	}
}
