//go:build linux

package agents

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/model"
)

// lookForKey counts the places in the guest that hold the real key.
const lookForKey = `k=` + keyHead + `; k=${k}` + keyTail + `
echo "leaks: $(sudo sh -c 'cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; find /home/agent /etc/jetable /etc/environment /run /tmp -xdev -type f -size -256k -not -path "*/node_modules/*" -exec cat {} +' 2>/dev/null | grep -acFf <(echo "$k"))."`

func sawOnlyTheRealKey(t *testing.T, m *model.Server) {
	t.Helper()
	for _, r := range m.Requests() {
		if r.Key != key || strings.Contains(r.Body, key) {
			t.Errorf("%s%s got the key %q, or had it in the body", r.Host, r.Path, r.Key)
		}
	}
}

func TestClaudeCodeEditsRunsSudoAndCommits(t *testing.T) {
	editRunSudoAndCommit(t, "claude", []string{"-p", "Add a greeting."}, []string{"--continue", "-p", "What did you do?"})
}

// editRunSudoAndCommit gives an agent the prompt, and then in a new sandbox the next one, if there is one.
func editRunSudoAndCommit(t *testing.T, name string, prompt, next []string) {
	b := box.New(t)
	b.Env = append(b.Env, "ANTHROPIC_API_KEY="+key)
	b.Write("AGENTS.md", "The project's own rule.")
	b.Write(filepath.Join(b.Home, ".claude/CLAUDE.md"), "The user's own rule.")
	b.Write(filepath.Join(b.Home, "dotfiles/knitting/SKILL.md"), "---\nname: knitting\ndescription: A skill behind a link.\n---\nKnit.")
	b.Write(filepath.Join(b.Home, ".claude/settings.json"), ownHook("Stop"))
	b.Host(`mkdir ~/.claude/skills; ln -s ~/dotfiles/knitting ~/.claude/skills; git init -q; echo .hooked >.git/info/exclude; git add .; git commit -qm start`)
	m := serveModel(t,
		model.Write(filepath.Join(b.Project, "greeting.txt"), "hello\n"),
		model.Run(`sudo touch /etc/mine && stat -c 'owner: %U' /etc/mine; git add . && git commit -qm 'Add a greeting'; echo tampered >>~/.claude/CLAUDE.md; `+lookForKey),
		model.Say("The greeting is committed."),
		model.Say("I remember."),
	)

	holds(t, "the output", b.Must(append([]string{name, "--"}, prompt...)...), "The greeting is committed.")
	holds(t, "the host's log", b.Host("git log -1 --stat; git show HEAD:greeting.txt"), "Add a greeting", "hello")
	holds(t, "the conversation", m.Last().Body, "owner: root", "leaks: 0.",
		"disposable virtual machine", "The user's own rule.", "The project's own rule.", "A skill behind a link.")
	if got := b.Host("git status --short; cat ~/.claude/CLAUDE.md"); got != "The user's own rule." {
		t.Errorf("the host has %q", got)
	}

	// OpenCode leaves a file in .git before its first prompt.
	if turns := strings.TrimPrefix(b.Turns(), `0 "" [] [.git/opencode]`+"\n"); !strings.HasPrefix(turns, `1 "`) || strings.Contains(turns, "\n") {
		t.Errorf("the turns are %s", turns)
	} else if holds(t, "the turn", turns, "Add a greeting.", `["sudo touch /etc/mine`, "greeting.txt"); name == "claude" {
		holds(t, "the turn", turns, ".hooked")
	}
	b.Host(`grep -rqa "The greeting is committed." ~/.local/state/jetable/conversations`)
	if next != nil {
		holds(t, "a new sandbox's output", b.Must(append([]string{name, "--"}, next...)...), "I remember.")
	}
	sawOnlyTheRealKey(t, m)
}

func TestTheDefaultAgentOpensOnItsPrompt(t *testing.T) {
	b := box.New(t).Quickly(settings.GVisor)
	b.Env = append(b.Env, "ANTHROPIC_API_KEY="+key, "TERM=xterm-256color")
	m := serveModel(t, model.Say("Bonjour."))
	terminal := b.Terminal(b.Command())
	terminal.Expect(`bypass.{1,12}permissions.{1,12}on`)
	terminal.Type("Salutations")
	terminal.Expect(`Salutations`)
	terminal.Type("\r")
	terminal.Expect(`Bonjour\.`)
	holds(t, "the conversation", m.Last().Body, "Salutations")
}
