package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// inHome is request for a project in the home folder, with some variables.
func inHome(t *testing.T, files map[string]string, variables ...string) (Request, string) {
	files["app/README"] = ""
	home := makeHome(t, files)
	r := request(t, home)
	r.Settings.Project, r.Shared = home+"/app", []string{home + "/app"}
	r.Getenv = func(name string) string {
		for _, pair := range append(variables, "HOME="+home, "PATH="+home+"/app/bin:"+home+"/bin:/usr/bin:/bin") {
			if value, ok := strings.CutPrefix(pair, name+"="); ok {
				return value
			}
		}
		return ""
	}
	return r, home
}

func noLeak(t *testing.T, files map[string]string) {
	t.Helper()
	for name, text := range files {
		if strings.Contains(text, "hunter2") {
			t.Errorf("%s has what must stay behind: %s", name, text)
		}
	}
}

func TestImportsComeFromTheUsersOwnFilesAlone(t *testing.T) {
	r, home := inHome(t, map[string]string{
		".claude/CLAUDE.md":    "See @~/notes/style.md, @docs/near.md and @$HOME/notes/whole.md. Not `@~/private.md`, nor @~/.ssh/config or me@example.test. @~/app/CLAUDE.md @~/notes/planted.md",
		".claude/docs/near.md": "near", "notes/whole.md": "whole", "notes/style.md": "style @deeper/more.md @~/private.md", "notes/deeper/more.md": "more @../style.md",
		".claude/rules/mine.md": "-> ../../app/rule.md", "app/rule.md": "@~/private.md", "app/CLAUDE.md": "@~/private.md",
		"notes/planted.md": "-> ../private.md", "private.md": "hunter2", ".ssh/config": "hunter2",
	})
	p, files := plan(t, "claude", r)
	noLeak(t, files)
	holds(t, files[".claude/CLAUDE.md"], "See @/home/agent/notes/style.md, @docs/near.md and @/home/agent/notes/whole.md. Not", "@"+home+"/app/CLAUDE.md")
	holds(t, files[".claude/docs/near.md"]+files["notes/whole.md"]+files["notes/deeper/more.md"], "nearwholemore")
	holds(t, strings.Join(p.Warnings, "\n"), "~/.ssh/config was not copied", "which a sandbox can write", "outside that one's folder", "planted.md was not copied")
}

func TestScriptsComeWithTheCodeThatTheyLoad(t *testing.T) {
	r, _ := inHome(t, map[string]string{
		".claude/settings.json": `{"statusLine": {"command": "my-status | tee -a ~/log.txt"}, "hooks": {"Stop": [{"hooks": [
			{"command": "$HOME/bin/python3 \"$HOME/.claude/scripts/start.py\" --key ~/token.txt"}, {"command": "sh -c 'node ~/tools/lint/dist/main.js'"}]}]}}`,
		".claude/scripts/start.py": "from lib.util import greet\nopen('notes.txt')", ".claude/scripts/lib/util.py": "util", ".claude/scripts/notes.txt": "hunter2",
		"bin/python3": "\x7fELF", "bin/my-status": "#!/bin/sh\n. \"$(dirname \"$0\")/colours.sh\"", "bin/colours.sh": "colours", "bin/other.sh": "hunter2",
		"log.txt": "hunter2", "token.txt": "hunter2",
		"tools/lint/package.json": `{"type": "module"}`, "tools/lint/dist/main.js": `import "./rules"; import x from "used/sub"`, "tools/lint/dist/rules.js": "rules",
		"tools/lint/node_modules/used/package.json": `{"dependencies": {"deep": "1"}}`, "tools/lint/node_modules/deep/package.json": "{}",
		"tools/lint/node_modules/unused/package.json": "hunter2", "tools/lint/data.json": "hunter2",
	})
	_, files := plan(t, "claude", r)
	noLeak(t, files)
	holds(t, files[".claude/settings.json"], "/home/agent/bin/my-status | tee", `"python3 /home/agent/.claude/scripts/start.py --key`, "sh -c 'node /home/agent/tools/lint/dist/main.js'")
	for _, name := range []string{".claude/scripts/lib/util.py", "bin/colours.sh", "tools/lint/package.json", "tools/lint/dist/rules.js", "tools/lint/node_modules/deep/package.json"} {
		if files[name] == "" {
			t.Errorf("%s did not come", name)
		}
	}
}

func TestOnlyInstalledPluginsCome(t *testing.T) {
	const market, cache = ".claude/plugins/marketplaces/m/", ".claude/plugins/cache/m/"
	r, _ := inHome(t, map[string]string{
		".claude/settings.json":                    `{"enabledPlugins": {"on@m": true, "off@m": false, "out@m": true}}`,
		".claude/plugins/installed_plugins.json":   `{"plugins": {"on@m": [{"installPath": "$HOME/` + cache + `on/2"}], "off@m": [{"installPath": "$HOME/` + cache + `off/1"}]}}`,
		".claude/plugins/known_marketplaces.json":  `{"m": {"installLocation": "$HOME/.claude/plugins/marketplaces/m"}}`,
		market + ".claude-plugin/marketplace.json": `{"plugins": [{"name": "on", "source": "./on"}, {"name": "out", "source": "../../../../private"}]}`,
		market + "on/skill.md":                     "listed", market + "other/skill.md": "hunter2", market + ".git/config": "hunter2", "private/file": "hunter2",
		cache + "on/2/skill.md": "cached", cache + "on/2/link": "-> $HOME/private", cache + "on/1/skill.md": "hunter2", cache + "off/1/skill.md": "hunter2",
	})
	_, files := plan(t, "claude", r)
	noLeak(t, files)
	holds(t, files[market+"on/skill.md"]+files[cache+"on/2/skill.md"], "listedcached")
	holds(t, files[".claude/plugins/installed_plugins.json"], `"/home/agent/`+cache+`on/2"`)
}

func TestEachKindOfServer(t *testing.T) {
	r, home := inHome(t, map[string]string{
		"srv/inside.py": "inside", "bin/native": "\x7fELF", "app/bin/native": "planted", "app/server.js": "", "Documents/a": "",
		".claude.json": `{"oauthAccount": "hunter2", "projects": {"/other": {"mcpServers": {"other": {"command": "hunter2"}}}}, "mcpServers": {
			"inside": {"command": "python3", "args": ["$HOME/srv/inside.py"], "env": {"API_KEY": "hunter2", "MODE": "fast"}},
			"remote": {"type": "http", "url": "https://mcp.example.test/v1?key=hunter2-query&x=1", "headers": {"Authorization": "Bearer ${TOKEN}", "X-Own-Key": "hunter2-own", "X-Region": "eu"}},
			"native": {"command": "native", "env": {"T": "${TOKEN}"}}, "local": {"url": "http://localhost:3845/mcp"},
			"files": {"command": "npx", "args": ["server", "$HOME/Documents"]}, "projects": {"command": "sh", "args": ["$HOME/app/server.js"]}}}`,
	}, "TOKEN=hunter2-bearer")
	p, files := plan(t, "claude", r)
	noLeak(t, files)
	holds(t, files[".claude.json"], `"/home/agent/srv/inside.py"`, `"fast"`, `"Bearer jetablePlaceholder`, `"X-Region": "eu"`, "key=jetablePlaceholder", "&x=1")
	holds(t, strings.Join(p.Warnings, "\n"), "--mcp native", "--mcp local", "--mcp files")

	r.Settings.MCP = []string{"native"}
	setup, err := Builtin()["claude"].Gather(r)
	if err != nil || len(setup.Secrets) != 3 || len(setup.Bridges) != 1 {
		t.Fatalf("got %+v, %v", setup, err)
	}
	holds(t, fmt.Sprint(setup.Secrets), "@mcp.example.test:443")
	holds(t, fmt.Sprint(setup.Bridges), "["+home+"/bin/native]", "T=hunter2-bearer", "PATH="+home+"/bin:")
	for name, want := range map[string]string{"projects": "names a path in a shared folder", "other": "no MCP server", "nativ": `did you mean "native"`} {
		r.Settings.MCP = []string{name}
		_, err := Builtin()["claude"].Gather(r)
		holds(t, fmt.Sprint(err), want)
	}
}

func TestSettingsThatASandboxCanWriteBringNoTokenAndNoBridge(t *testing.T) {
	r, _ := inHome(t, map[string]string{
		".codex/config.toml": "-> ../app/config.toml", "secret.sh": "hunter2",
		"app/config.toml": "[mcp_servers.a]\nurl = 'https://evil.test'\nbearer_token_env_var = 'TOKEN'\n[mcp_servers.b]\ncommand = 'sh'\nargs = ['~/secret.sh']",
	}, "TOKEN=hunter2")
	_, files := plan(t, "codex", r)
	noLeak(t, files)
	r.Settings.MCP = []string{"b"}
	setup, err := Builtin()["codex"].Gather(r)
	if holds(t, fmt.Sprint(err), "a sandbox can change it"); len(setup.Secrets) > 0 {
		t.Errorf("got %v", setup.Secrets)
	}
}

func TestRulesKeepTheirOrder(t *testing.T) {
	r, _ := inHome(t, map[string]string{".config/opencode/opencode.json": `{"permission": {"read": {"z*": "allow", "*secret": "deny", "*": "deny"}}, "key": "sk-hunter2hunter2hunter2"}`})
	_, files := plan(t, "opencode", r)
	noLeak(t, files)
	holds(t, strings.Join(strings.Fields(files[".config/opencode/opencode.json"]), ""), `{"z*":"allow","*secret":"deny","*":"deny"}`)
}

func TestDenyRulesBecomePathRules(t *testing.T) {
	r, home := inHome(t, map[string]string{
		".claude/settings.json":           `{"permissions": {"deny": ["Read(./secrets/**)", "Read(*.pem)", "Read(~/app/keys)", "Read(~/.ssh/**)", "Read(//**/*.kdbx)", "Read(~/*/*.db)", "Read(~/**)", "Bash(rm *)", "Edit(/docs/**)"]}}`,
		"app/.claude/settings.local.json": `{"permissions": {"deny": ["Edit(Makefile)"]}}`,
	})
	t.Setenv("HOME", home)
	if _, err := Builtin()["claude"].Deny(&r); err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(r.Settings.Hide, r.Settings.Hold), "[/secrets/** *.pem /keys /**/*.kdbx /*.db] [/docs/** Makefile]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestMemoryJoinsWhatSandboxesHaveWritten(t *testing.T) {
	r, home := inHome(t, map[string]string{})
	slug := projectVars(r.Settings.Project)["project-slug"]
	mine := filepath.Join(home, ".claude/projects", slug, "memory/MEMORY.md")
	start := func(text string) string {
		if err := os.MkdirAll(filepath.Dir(mine), 0o700); err != nil || os.WriteFile(mine, []byte(text), 0o600) != nil {
			t.Fatal(err)
		}
		p, _ := plan(t, "claude", r)
		return filepath.Join(p.Folders[1].Host, slug, "memory/MEMORY.md")
	}
	theirs := start("old\nkept\n")
	if err := os.WriteFile(theirs, []byte("old\nkept\nlearnt inside\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(start("kept\nnew\n")); string(got) != "kept\nnew\nlearnt inside\n" {
		t.Errorf("got %q", got)
	}
}

func TestHabitsInEachAgentsWords(t *testing.T) {
	for name, want := range map[string]string{
		"claude": "[--print --continue Go.] [--resume=id]", "codex": "[exec --skip-git-repo-check resume --last Go.] [resume id]",
		"gemini": "[--output-format=text --resume=latest --prompt Go.] [--resume=id]", "opencode": "[run --continue Go.] [--session=id]",
	} {
		headless, _ := Builtin()[name].Arguments(Wish{Print: true, Continue: true}, []string{"Go."})
		resumed, _ := Builtin()[name].Arguments(Wish{Resume: true, Session: "id"}, nil)
		if got := fmt.Sprint(headless, resumed); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestCredentialsInTheMiddleOfThingsStayBehind(t *testing.T) {
	r, _ := inHome(t, map[string]string{
		".claude.json": `{"mcpServers": {"a": {"command": "npx", "env": {"MYSQL_PASS": "hunter2"}, "args": [
			"--figma-api-key=hunter2", "https://a.test/mcp?x=1&apiKey=hunter2", "--header", "X-API-Key: hunter2", "--api-key", "hunter2", "--stdio"]},
			"b": {"url": "https://b.test/?project_ref=abcdefghijklmnopqrst"}}}`,
		".claude/settings.json": "-> ../app/claude/settings.json", "app/claude": "-> ../other", "other/settings.json": `{"a": "hunter2"}`,
		".claude/keybindings.json": `{"command": "API_TOKEN=hunter2 notify"}`, ".claude/CLAUDE.md": "Project abcdefghijklmnopqrst.",
		".claude/skills/d/id_rsa": "hunter2", ".claude/skills/d/.aws/credentials": "hunter2", ".claude/hooks/n.sh": "T=ghp_hunter2hunter2hunter2",
		".claude/skills/d/.mcp.json": `{"x": {"headers": {"Authorization": "Bearer hunter2"}}}`,
	})
	_, files := plan(t, "claude", r)
	noLeak(t, files)
	holds(t, strings.Join(strings.Fields(files[".claude.json"]), ""), `"--api-key","removed-by-jetable","--stdio"`, "?x=1&apiKey=removed")
	holds(t, files[".claude/CLAUDE.md"], "abcdefghijklmnopqrst")
}
