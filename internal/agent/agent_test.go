package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// makeHome writes files, and a link for each text that starts with "-> ".
func makeHome(t *testing.T, files map[string]string) string {
	home := t.TempDir()
	for name, text := range files {
		path := filepath.Join(home, name)
		text = strings.ReplaceAll(text, "$HOME", home)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(text), 0o755)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func request(t *testing.T, home string) Request {
	return Request{
		Settings: settings.Settings{Project: `/src/my "app"`},
		Dirs:     dirs.Dirs{State: t.TempDir()},
		Getenv:   func(name string) string { return map[string]string{"HOME": home}[name] },
		Environ:  func() []string { return []string{"HOME=" + home} },
	}
}

// plan also returns the guest's files, by their path from its home.
func plan(t *testing.T, name string, r Request) (*Plan, map[string]string) {
	t.Helper()
	setup, err := Builtin()[name].Gather(r)
	if err != nil {
		t.Fatal(err)
	}
	p, err := Builtin()[name].Plan(r, setup)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, f := range p.Files {
		files[strings.TrimPrefix(f.Path, wire.Home+"/")] = string(f.Data)
	}
	return p, files
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %s", part, text)
		}
	}
}

func TestTheUsersFilesComeAlongWithoutCredentials(t *testing.T) {
	r := request(t, makeHome(t, map[string]string{
		".claude/CLAUDE.md":                 "Be brief. The key is real-key-hunter2.",
		".claude/.credentials.json":         "hunter2",
		".claude/skills/own/SKILL.md":       "own skill",
		".claude/skills/own/.env":           "hunter2",
		".claude/skills/own/innocent":       "-> ../../.credentials.json",
		".claude/skills/linked":             "-> ../../dotfiles/skill",
		".claude/skills/gone":               "-> nowhere",
		"dotfiles/skill/SKILL.md":           "linked skill",
		"dotfiles/skill/alias.md":           "-> SKILL.md",
		"dotfiles/skill/planted":            "-> $HOME/private",
		"dotfiles/skill/loop":               "-> .",
		"private":                           "hunter2",
		".claude/projects/other/chat.jsonl": "hunter2",
		".claude.json":                      `{"oauthAccount": "hunter2"}`,
		".claude/settings.json": "\ufeff" + `{ // mine
			"model": "opus", "cleanupPeriodDays": 12345678901234567890, "apiKeyHelper": "echo hunter2",
			"env": {"ANTHROPIC_API_KEY": "hunter2", "GH": "ghp_hunter2hunter2hunter2", "DB": "postgres://me:hunter2@db/x", "EDITOR": "vi", "MY_TOKEN": "${MY_TOKEN}"},
			"mcp": {"headers": {"X": "hunter2"}, "args": ["--api-key", "hunter2", "--fast"]},
			"statusLine": {"command": "$HOME/.claude/status.sh"}, "sandbox": {"enabled": true, "other": 1},
		}`,
	}))
	r.Secrets = []string{"real-key-hunter2"}
	p, files := plan(t, "claude", r)
	if all := fmt.Sprint(files); strings.Contains(all, "hunter2") {
		t.Errorf("a credential came along: %s", all)
	}
	holds(t, files[".claude/CLAUDE.md"], "Be brief.")
	holds(t, files[".claude/skills/own/SKILL.md"]+files[".claude/skills/linked/alias.md"], "own skill", "linked skill")
	holds(t, files[".claude/settings.json"], `"opus"`, "12345678901234567890", `"vi"`, "${MY_TOKEN}", "--fast", `"/home/agent/.claude/status.sh"`, `"enabled": false`, `"other": 1`)
	holds(t, files[".claude.json"], `"/src/my \"app\""`)
	holds(t, files["/etc/claude-code/CLAUDE.md"], "disposable", "sudo", "jetable allow", r.Settings.Project)
	holds(t, strings.Join(p.Warnings, "\n"), "planted was not copied", "loop was not copied")
}

func TestTheNoteFollowsTheUsersInstructions(t *testing.T) {
	r := request(t, makeHome(t, map[string]string{
		".codex/AGENTS.md":   "Mine.\r\n",
		".codex/config.toml": "model = 'theirs'\nmodel_provider = 'corp'\n[model_providers.corp]\nenv_key = 'CORP_API_KEY'\nexperimental_bearer_token = 'hunter2'",
	}))
	r.Placeholder, r.Settings.Model = "placeholder", "chosen"
	_, files := plan(t, "codex", r)
	holds(t, files[".codex/AGENTS.md"], "Mine.\n\n# This machine")
	holds(t, files[".codex/config.toml"], "model = 'chosen'", "model_provider = 'corp'", "CORP_API_KEY", "approval_policy = 'never'")
	if _, made := files[".codex/AGENTS.override.md"]; made || strings.Contains(fmt.Sprint(files), "hunter2") {
		t.Errorf("got %s", files)
	}
}

func TestInstructionsInOtherEncodings(t *testing.T) {
	p, files := plan(t, "codex", request(t, makeHome(t, map[string]string{".codex/AGENTS.md": "Mine.\nCr\xe9ez."})))
	holds(t, strings.Join(p.Warnings, "\n"), "AGENTS.md was not copied into the sandbox: line 2 is not UTF-8")
	holds(t, files[".codex/AGENTS.md"], "# This machine")

	utf16 := "\xff\xfe" + strings.Join(strings.Split("Use real-key-hunter2.", ""), "\x00") + "\x00"
	r := request(t, makeHome(t, map[string]string{".codex/AGENTS.md": utf16}))
	r.Secrets = []string{"real-key-hunter2"}
	_, files = plan(t, "codex", r)
	holds(t, files[".codex/AGENTS.md"], "Use removed-by-jetable.")
}

func TestWhatCannotBeCopiedIsNamed(t *testing.T) {
	files := map[string]string{".gemini/settings.json": `{"key": "hunter2"`, ".gemini/GEMINI.md": strings.Repeat("x", maxFileSize+1)}
	for i := range maxTotalSize/maxFileSize + 1 {
		files[fmt.Sprint(".gemini/skills/", i)] = "#!" + strings.Repeat("x", maxFileSize-2)
	}
	p, guest := plan(t, "gemini", request(t, makeHome(t, files)))
	holds(t, strings.Join(p.Warnings, "\n"), "settings.json was not copied into the sandbox: it cannot be parsed", "limit of 1024 KiB", "nor was anything after it")
	holds(t, guest[".gemini/settings.json"], "enableAutoUpdate")
}

func TestCommandLines(t *testing.T) {
	r := request(t, t.TempDir())
	claude, _ := plan(t, "claude", r)
	gemini, _ := plan(t, "gemini", r)
	r.Settings.Model, r.Settings.PermissionMode = "opus", "Plan"
	careful, _ := plan(t, "claude", r)
	next, _ := gemini.Turn("id")
	for want, got := range map[string][]string{
		"claude --permission-mode=bypassPermissions -c":                       claude.Command("-c"),
		"claude --permission-mode auto":                                       claude.Command("--permission-mode", "auto"),
		"claude --permission-mode=plan --model=opus":                          careful.Command(),
		"gemini mcp list":                                                     gemini.Command("mcp", "list"),
		"gemini --approval-mode=yolo --output-format=stream-json --resume=id": next,
	} {
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
	r.Settings.PermissionMode = "pln"
	_, err := Builtin()["claude"].Plan(r, Setup{})
	holds(t, fmt.Sprint(err), `did you mean "plan"?`)
}

func TestOnlyTheLoginIsSharedBetweenProjects(t *testing.T) {
	r := request(t, t.TempDir())
	for name := range Builtin() {
		r.Settings.Project = "/a/app"
		first, _ := plan(t, name, r)
		r.Settings.Project = "/b/app"
		second, _ := plan(t, name, r)
		for _, folder := range first.Folders {
			if shared := slices.Contains(second.Folders, folder); shared != (folder.Guest == loginFolder) {
				t.Errorf("%s: %+v: shared is %v", name, folder, shared)
			}
		}
	}
}

func TestUsersAddAndChangeAgents(t *testing.T) {
	load := func(text string) (Catalogue, error) { return Load(&settings.File{Path: "config.toml", Text: text}) }
	c, err := load("cpus = 2\n[agents.mine]\ncommand = ['mine']\nhosts = ['mine.test']\n[agents.claude]\npackage = '@anthropic-ai/claude-code@2.0.0'\nenv.A = '1'")
	if err != nil {
		t.Fatal(err)
	}
	if claude := c["claude"]; c.Presets()["mine"][0] != "mine.test" || claude.Env["A"] != "1" || claude.Env["IS_SANDBOX"] != "1" || len(claude.Files) == 0 {
		t.Errorf("got %+v", claude)
	}
	holds(t, c["claude"].InstallScript(), "allow_scripts=@anthropic-ai/claude-code npm", "claude-code@2.0.0")
	_, err = c.Get("cluade")
	holds(t, fmt.Sprint(err), `did you mean "claude"?`)

	for text, want := range map[string]string{
		"[agents.x]\n\ncomand = ['x']":                `config.toml:3: unknown key "comand" for an agent; did you mean "command"?`,
		"[agents.x]\ncommand = 'x'":                   "config.toml:2: this value is of the wrong kind",
		"[agents.x]\ntitle = 'x'":                     "no command",
		"[agents.'../x']\ncommand = ['x']":            "name an agent",
		"[agents.claude]\ncopy = ['../etc']":          "not inside the home folder",
		"[agents.claude]\nhosts = ['*']":              "bad rule",
		"[agents.claude]\nkeys = [{variable = 'A'}]":  "write each key",
		"[[agents.claude.files]]\npath='a'\nwhen='x'": "key, model, asks or present",
	} {
		_, err := load(text)
		holds(t, fmt.Sprint(err), want)
	}
}

func TestReady(t *testing.T) {
	claude, in := Builtin()["claude"], dirs.Dirs{State: t.TempDir()}
	for variable, want := range map[string]bool{"ANTHROPIC_API_KEY": true, "CLAUDE_CODE_USE_BEDROCK=1": true, "GITHUB_TOKEN": false} {
		if claude.Ready(in, []string{variable}) != want {
			t.Errorf("%s: want %v", variable, want)
		}
	}
	if !claude.Ready(dirs.Dirs{State: makeHome(t, map[string]string{"logins/claude/.credentials.json": `{"a": 1}`})}, nil) {
		t.Error("a login is not enough")
	}
	if c, err := Load(&settings.File{Text: "agents.claude.keys = []"}); err != nil || !c["claude"].Ready(in, nil) {
		t.Errorf("an agent with no keys still wants one: %v", err)
	}
}

func TestAClonedSkillsLinksStayInIt(t *testing.T) {
	_, files := plan(t, "claude", request(t, makeHome(t, map[string]string{
		".claude":                       "-> dotfiles",
		"dotfiles/skills/x/SKILL.md":    "cloned skill",
		"dotfiles/skills/x/docs/readme": "-> ../SKILL.md",
		"dotfiles/skills/x/ref":         "-> ../../../.ssh",
		"dotfiles/skills/x/docs/key":    "-> $HOME/.ssh/id",
		".ssh/id":                       "hunter2",
	})))
	if all := fmt.Sprint(files); strings.Contains(all, "hunter2") {
		t.Errorf("a key came along: %s", all)
	}
	holds(t, files[".claude/skills/x/docs/readme"], "cloned skill")
}
