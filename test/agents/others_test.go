//go:build linux && slow

package agents

import (
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/model"
)

func init() { box.Also(box.Agent("opencode"), box.Agent("codex"), box.Agent("gemini")) }

func TestOpenCodeEditsRunsSudoAndCommits(t *testing.T) {
	editRunSudoAndCommit(t, "opencode", []string{"run", "--title=test", "Add a greeting."}, nil) // it is slow to start twice
}

func TestAgentsCompleteATurn(t *testing.T) {
	for name, c := range map[string]struct {
		variable, instructions string
		args                   []string
	}{
		"codex":  {"CODEX_API_KEY", ".codex/AGENTS.md", []string{"exec", "--skip-git-repo-check", "Go."}},
		"gemini": {"GEMINI_API_KEY", ".gemini/GEMINI.md", []string{"-p", "Go."}},
	} {
		t.Run(name, func(t *testing.T) {
			b := box.New(t)
			b.Env = append(b.Env, c.variable+"="+key)
			b.Write(filepath.Join(b.Home, c.instructions), "A rule of my own.")
			b.Write(filepath.Join(b.Home, ".gemini/settings.json"), ownHook("AfterAgent"))
			m := serveModel(t, model.Run("sudo id -un >whoami.txt"), model.Say("Finished."))

			holds(t, "the output", b.Must(append([]string{name, "--"}, c.args...)...), "Finished.")
			holds(t, "the file", b.Read("whoami.txt"), "root")
			holds(t, "the conversation", m.Last().Body, "disposable virtual machine", "A rule of my own.")
			sawOnlyTheRealKey(t, m)
			holds(t, "the turns", b.Turns(), `1 "Go." ["sudo id -un >whoami.txt"] [`, "whoami.txt]")
			if name == "gemini" {
				box.Equal(t, b.Read(".hooked"), "")
			}
		})
	}
}

func TestEveryAgentWorksOnATerminalBehindEveryWall(t *testing.T) {
	for _, a := range []terminalAgent{
		claude,
		{"codex", "CODEX_API_KEY", `for shortcuts|context left`, "/quit"},
		{"gemini", "GEMINI_API_KEY", `Type your message`, "/quit"},
		{"opencode", "ANTHROPIC_API_KEY", `Ask anything`, "/exit"},
	} {
		for _, wall := range []settings.Wall{settings.VM, settings.GVisor, settings.Container, settings.Process} {
			t.Run(a.name+"/"+string(wall), func(t *testing.T) { a.talkAndExit(t, wall) })
		}
	}
}
