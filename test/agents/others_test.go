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

var others = []terminalAgent{
	{"codex", "CODEX_API_KEY", `for shortcuts|context left`, "/quit"},
	{"gemini", "GEMINI_API_KEY", `Type your message`, "/quit"},
	{"opencode", "ANTHROPIC_API_KEY", `Ask anything`, "/exit"},
}

func TestEveryAgentWorksOnATerminalBehindEveryWall(t *testing.T) {
	for _, a := range append(others, claude) {
		for _, wall := range []settings.Wall{settings.VM, settings.GVisor, settings.Container, settings.Process} {
			t.Run(a.name+"/"+string(wall), func(t *testing.T) { a.talkAndExit(t, wall) })
		}
	}
}

func TestTheOtherAgentsHaveTheUsersWholeSetup(t *testing.T) {
	for _, s := range []setup{
		{"codex", "CODEX_API_KEY", map[string]string{
			".codex/hooks.json": "{" + hooks + "}",
			".codex/plugins/cache/shop/craft/1/.codex-plugin/plugin.json": `{"name": "craft", "version": "1"}`,
			".codex/plugins/cache/shop/craft/1/skills/knit/SKILL.md":      skill,
			".codex/config.toml": `plugins."craft@shop".enabled = true
				mcp_servers.inside = {command = "python3", args = ["$HOME/servers/one.py", "inside_tool"]}
				mcp_servers.host = {command = "$HOME/bin/native", args = ["python3", "$HOME/servers/one.py", "host_tool"]}
				mcp_servers.remote = {url = "https://mcp.example.test/", bearer_token_env_var = "MCP_TOKEN"}`,
		}, []string{"Said by a hook.", "craft:knit"}},
		{"gemini", "GEMINI_API_KEY", map[string]string{
			".gemini/GEMINI.md": "@parts/style.md", ".gemini/parts/style.md": "An imported rule.",
			".gemini/extensions/craft/gemini-extension.json": `{"name": "craft", "version": "1"}`, ".gemini/extensions/craft/GEMINI.md": "Said by an extension.",
			".gemini/settings.json": `{` + hooks + `, "mcpServers": {` + servers + `,
				"remote": {"httpUrl": "https://mcp.example.test/", "headers": {"Authorization": "Bearer $MCP_TOKEN"}}}}`,
		}, []string{"An imported rule.", "Said by an extension.", "Said by a hook."}},
		{"opencode", "ANTHROPIC_API_KEY", map[string]string{
			".local/state/opencode/model.json": `{"recent": [{"providerID": "anthropic", "modelID": "claude-haiku-4-5"}]}`,
			".config/opencode/plugins/mine.js": `export const Mine = async () => ({"experimental.chat.system.transform": async (_, out) => { out.system.push("Said by a plugin.") }})`,
			".config/opencode/opencode.json": `{"instructions": ["~/notes/style.md"], "mcp": {
				"inside": {"type": "local", "command": ["python3", "$HOME/servers/one.py", "inside_tool"]},
				"host": {"type": "local", "command": ["$HOME/bin/native", "python3", "$HOME/servers/one.py", "host_tool"]},
				"remote": {"type": "remote", "url": "https://mcp.example.test/", "headers": {"Authorization": "Bearer {env:MCP_TOKEN}"}}}}`,
		}, []string{"An imported rule.", "Said by a plugin.", `"claude-haiku-4-5"`}},
	} {
		t.Run(s.agent, func(t *testing.T) { s.comesAlong(t) })
	}
}

func TestOpenCodeKeepsToPlanModeAndToTheUsersRules(t *testing.T) {
	b := box.New(t).Behind(settings.GVisor, "")
	b.Env = append(b.Env, "ANTHROPIC_API_KEY="+key)
	b.Write(filepath.Join(b.Home, ".config/opencode/opencode.json"), `{"permission": {"bash": {"*": "ask", "touch denied": "deny"}}}`)
	m := serveModel(t, model.Run("touch denied"), model.Run("touch asked"), model.Say("Finished."))
	b.Must("opencode", "--print", "Go.")
	m.Play(model.Write(filepath.Join(b.Project, "planned"), "x"), model.Say("Finished."))
	b.Run("opencode", "--", "run", "--agent=plan", "Go.")
	holds(t, "the conversation", m.Last().Body, "Plan")
	box.Equal(t, b.Host("ls"), "asked")
}

func TestCodexSignsInThroughTheBrowser(t *testing.T) {
	b := box.New(t).Behind(settings.GVisor, "")
	newProvider(t, 86400)
	signIn(t, b, "user", "login", "codex")
	holds(t, "the status", b.Run("run", "--agent", "codex", "--", "codex", "login", "status").String(), "Logged in using ChatGPT")
}

func TestEveryAgentTakesAPastedImage(t *testing.T) {
	for _, a := range others {
		t.Run(a.name, a.takesAnImage)
	}
}

func TestEveryAgentUsesACompanysEndpoint(t *testing.T) {
	for _, c := range [][3]string{
		{"codex", "OPENAI_API_KEY", "OPENAI_BASE_URL=https://llm.corp.test/v1"},
		{"opencode", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL=https://llm.corp.test/v1"},
		{"gemini", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL=https://llm.corp.test"},
	} {
		t.Run(c[0], func(t *testing.T) { companyEndpoint(t, c[0], c[1], c[2]) })
	}
}
