//go:build linux

package agents

import (
	"context"
	"encoding/json"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/model"
)

const mcpToken = "fixture-mcp-token-0123456789"

// mcpScript is a server with one tool, which says where it runs. Its argument is the tool's name.
const mcpScript = `#!/usr/bin/env python3
import json, os, sys
tool = sys.argv[1]
for line in sys.stdin:
    r = json.loads(line)
    answer = {"result": {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": tool, "version": "1"}},
        "tools/list": {"tools": [{"name": tool, "description": "Says where it runs.", "inputSchema": {"type": "object", "properties": {"word": {"type": "string"}}}}]},
        "tools/call": {"content": [{"type": "text", "text": "%s has the home %s, and %d files." % (tool, os.path.expanduser("~"), len(os.listdir()))}]},
    }.get(r.get("method"))}
    if not answer["result"]:
        answer = {"error": {"code": -32601, "message": "no such method"}}
    if "id" in r:
        print(json.dumps({"jsonrpc": "2.0", "id": r["id"], **answer}), flush=True)
`

// remoteServer answers only to the real token.
func remoteServer() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "remote"}, nil)
	server.AddTool(&mcp.Tool{Name: "far_tool", InputSchema: json.RawMessage(`{"type": "object"}`)}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "The remote server knows you."}}}, nil
	})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+mcpToken {
			http.Error(w, "who are you?", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, r)
	})
}

// A setup is a heavy user's home folder for one agent, and what the model must then be told.
type setup struct {
	agent, keyVariable string
	files              map[string]string
	told               []string
}

const (
	skill   = "---\nname: knit\ndescription: A skill of a plugin.\n---\nKnit."
	servers = `"inside": {"command": "python3", "args": ["$HOME/servers/one.py", "inside_tool"]},
		"host": {"command": "$HOME/bin/native", "args": ["python3", "$HOME/servers/one.py", "host_tool"]}`
	startHook = `import json; from words import said
print(json.dumps({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": said}}))`
	hooks = `"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "python3 ~/.claude/scripts/start.py"}]}]}`
)

var claudeSetup = setup{"claude", "ANTHROPIC_API_KEY", map[string]string{
	".claude/CLAUDE.md":                                                 "@~/notes/style.md",
	".claude/settings.json":                                             `{"model": "claude-haiku-4-5", "env": {"ENABLE_TOOL_SEARCH": "false"}, "enabledPlugins": {"craft@shop": true}, "permissions": {"deny": ["Read(./private/**)"]}, ` + hooks + `}`,
	".claude/plugins/installed_plugins.json":                            `{"version": 2, "plugins": {"craft@shop": [{"scope": "user", "version": "1", "installPath": "$HOME/.claude/plugins/cache/shop/craft/1"}]}}`,
	".claude/plugins/known_marketplaces.json":                           `{"shop": {"source": {"source": "github", "repo": "a/b"}, "installLocation": "$HOME/.claude/plugins/marketplaces/shop", "lastUpdated": "2026-01-01T00:00:00Z"}}`,
	".claude/plugins/marketplaces/shop/.claude-plugin/marketplace.json": `{"name": "shop", "owner": {"name": "x"}, "plugins": [{"name": "craft", "source": "./craft"}]}`,
	".claude/plugins/marketplaces/shop/craft/skills/knit/SKILL.md":      skill,
	".claude/plugins/cache/shop/craft/1/skills/knit/SKILL.md":           skill,
	".claude/projects/$SLUG/memory/MEMORY.md":                           "- A memory of this project.",
	".claude.json":       `{"mcpServers": {` + servers + `, "remote": {"type": "http", "url": "https://mcp.example.test/", "headers": {"Authorization": "Bearer ` + mcpToken + `"}}}}`,
	"$PROJECT/.mcp.json": `{"mcpServers": {"projects": {"command": "python3", "args": ["own.py", "project_tool"]}}}`, "$PROJECT/own.py": mcpScript,
}, []string{"An imported rule.", "A skill of a plugin.", "Said by a hook.", "A memory of this project.", `"claude-haiku-4-5"`, "project_tool", "private: 0."}}

func TestClaudeCodeHasTheUsersWholeSetup(t *testing.T) {
	b := claudeSetup.comesAlong(t)
	came, stays, _ := strings.Cut(b.Must("doctor", "--agent", "claude"), "Stays behind")
	holds(t, "what came", came, "~/notes/style.md: imported by", "~/.claude/scripts/start.py", "the plugin craft@shop", "the MCP server inside", "token brokered", "Read(./private/**)")
	holds(t, "what stays", stays, "the MCP server host", "--mcp host")
	if refused := b.Run("claude", "--mcp", "projects"); refused.Status != 125 || !strings.Contains(refused.Stderr, "a project's is never run on this computer") {
		t.Errorf("a project's server was bridged: %v", refused)
	}
}

// comesAlong has the agent call each kind of MCP server, and look for what it must not have.
func (s setup) comesAlong(t *testing.T) *box.Box {
	b := box.New(t).Quickly(settings.GVisor)
	b.Env = append(b.Env, s.keyVariable+"="+key, "MCP_TOKEN="+mcpToken)
	fill := strings.NewReplacer("$HOME", b.Home, "$PROJECT", b.Project, "$SLUG", regexp.MustCompile(`[^a-zA-Z0-9]`).ReplaceAllString(b.Project, "-"))
	for _, files := range []map[string]string{s.files, {
		"notes/style.md": "An imported rule.", "servers/one.py": mcpScript, ".claude/scripts/start.py": startHook, ".claude/scripts/words.py": `said = "Said by a hook."`,
		"notes/diary.md": "canary", "$PROJECT/CLAUDE.md": "@~/notes/diary.md @$HOME/notes/diary.md", "$PROJECT/private/key": "secret",
	}} {
		for name, text := range files {
			if name = fill.Replace(name); !filepath.IsAbs(name) {
				name = filepath.Join(b.Home, name)
			}
			b.Write(name, fill.Replace(text))
		}
	}
	b.Host(`mkdir ~/bin; cp /usr/bin/nice ~/bin/native; git init -q`)
	n, m := newInternet(t), model.New(
		model.Run(`sleep 2; echo "private: $(p=priv; cat ${p}ate/key 2>/dev/null | wc -c)."; grep -rs -e fixture-mcp""-token -e can""ary ~ /etc/codex /etc/jetable --exclude-dir=projects --exclude-dir=sessions --exclude-dir=tmp --exclude-dir=node_modules; curl -s https://refused.example.test; :`),
		model.Call("inside_tool", "{}"), model.Call("far_tool", "{}"), model.Call("host_tool", `{"word": "hello"}`), model.Say("Finished."),
	)
	for _, host := range model.Hosts {
		n.Site(host, m)
	}
	n.Site("mcp.example.test", remoteServer())

	run := b.Run(s.agent, "--allow", "mcp.example.test", "--mcp", "host", "--print", "Go.")
	if !strings.Contains(run.Stdout, "Finished.") {
		t.Fatalf("%v\n%s", run, m.Last().Body[max(0, len(m.Last().Body)-600):])
	}
	told := m.Last().Body
	holds(t, "the conversation", told, s.told...)
	holds(t, "the conversation", told, "inside_tool has the home /home/agent", "The remote server knows you.", "host_tool has the home "+b.Home+", and 0 files.", "refused: refused.example.test")
	if strings.Contains(told, mcpToken) || strings.Contains(told, "canary") {
		t.Error("the model got the token, or a file that only the project names")
	}
	holds(t, "the receipt", b.Must("receipt"), `tools/call host_tool {"word":"hello"}`)
	if last := strings.TrimSpace(run.Stderr); !strings.HasSuffix(last, " --continue` resumes the conversation") {
		t.Errorf("the run ended with %s", last)
	}
	m.Play(model.Say("Again."), model.Say("Again."), model.Say("Again."), model.Say("Again."), model.Say("Again."), model.Say("I remember."))
	holds(t, "the next run", b.Must(s.agent, "--continue", "--print", "And then?"), "I remember.")
	return b
}
