package pathrule

import (
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/tree"
)

func newSet(t testing.TB, files map[string]string, config Config) *Set {
	t.Helper()
	dir := t.TempDir()
	tree.Write(t, dir, files)
	s, err := New(dir, config)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// expect takes paths apart by spaces. One that ends in / is a folder, and in @ a symlink.
func expect(t *testing.T, s *Set, want map[Rule]string) {
	t.Helper()
	for rule, paths := range want {
		for typed := range strings.FieldsSeq(paths) {
			path := strings.TrimRight(typed, "/@")
			got := s.Of(path, map[string]Kind{"/": Dir, "@": Symlink}[typed[len(path):]])
			if got != rule || s.Hides(path) != (rule == Hidden) {
				t.Errorf("%q is %v, want %v", typed, got, rule)
			}
		}
	}
}

func TestDefaults(t *testing.T) {
	expect(t, newSet(t, map[string]string{"python/.env/bin/python": ""}, Config{}), map[Rule]string{
		Live: `./ main.go Makefile package.json config hooks/x bin/head .github/workflows/ci.yml .config/ .config/other
			.env.example .env.local.sample .environment env python/.env/ python/.env/bin/python node_modules/x/.vscode/launch.json
			.git/ .git/HEAD .git/index .git/objects/ab/cd .git/refs/heads/config .git/refs/heads/hooks/x .git/logs/HEAD
			.git/hooks/ .git/hooks/pre-commit.sample .git/modules/config/ .git/modules/hooks/HEAD .git/worktrees/w/HEAD
			remote.git/HEAD .claude/ .claude/worktrees/ .claude/worktrees/w/main.go`,
		Held: `.git .git@ sub/.git .git/config .git/config.lock .git/config.worktree .git/commondir .git/hooks@ .git/hooks/pre-commit
			.git/hooks/x.sample@ .git/hooks/d/x.sample .git/modules@ .git/modules/a@ .git/modules/a/b/config .git/modules/a/hooks/post-checkout
			.git/worktrees/w/commondir .git/rebase-merge/git-rebase-todo a/b/.git/hooks/pre-push node_modules/x/.git/config
			node_modules/x/.envrc .git/objects/info/alternates
			remote.git@ remote.git/config remote.git/hooks/update HEAD bare/HEAD
			.envrc a/.envrc jetable.toml .vscode/ .vscode/tasks.json .idea/x.xml x.code-workspace .husky/pre-commit .mcp.json
			.claude@ .claude/settings.json .claude/worktrees@ .claude/worktrees/w/.claude/settings.json .config@ .config/git/config .cargo/config.toml` +
			" .GIT/Config .Git/HOOKS/x .ENVRC .git./config GIT~1/config .g\u200cit/config .git/hoo\u212as/x .v\u017fcode/tasks.json",
		Hidden: ".env .ENV a/.env .env.local .env.production .env~ .dev.vars .e\ufeffnv",
	})
}

// Git takes any folder with a HEAD, refs and objects for a repository, and obeys its config when the user is in it.
func TestNoFolderBecomesARepositoryUnheld(t *testing.T) {
	s := newSet(t, map[string]string{
		"fixture/HEAD": "ref: refs/heads/main\n", "detached/HEAD": strings.Repeat("a1", 20), "prose/HEAD": "of the table",
	}, Config{})
	expect(t, s, map[Rule]string{
		Held: `docs.git/src/HEAD .git/x/HEAD .git/modules/HEAD .git/refs/HEAD x.git/logs/objects/ x.git/logs/objects x.git/logs/commondir
			x.git/refs/remotes/origin/objects/ x.git/logs/refs/remotes/origin/commondir x.git/modules/a/logs/config
			fixture/config fixture/hooks/post-index-change detached/config`,
		Live: `.git/refs/remotes/origin/HEAD .git/logs/refs/remotes/origin/HEAD .git/refs/remotes/origin/config .git/refs/heads/objects
			.git/refs/heads/head .git/ORIG_HEAD .git/worktrees/w/logs/HEAD .git/modules/a/b/refs/remotes/origin/HEAD
			.git/modules/a/objects/ab/cd .git/lfs/objects/ab prose/config`,
	})
}

func TestFlags(t *testing.T) {
	config := Config{
		Hide: []string{"*.pem", "\ufeffsecrets/\r", "/top", "./a/**/caf\u00e9"}, Show: []string{".env.test", "secrets/public"},
		GuestOnly: []string{"node_modules"}, Hold: []string{"Makefile"},
	}
	expect(t, newSet(t, nil, config), map[Rule]string{
		Hidden:    "k.pem a/K.PEM secrets/ x/secrets/key top a/b/cafe\u0301 .env secrets/node_modules/x",
		Live:      "a/top .env.test secrets/public pem",
		GuestOnly: "node_modules/ a/node_modules/x/y node_modules/k.pem",
		Held:      "a/makefile",
	})
	expect(t, newSet(t, nil, Config{Review: true}), map[Rule]string{Held: "./ a .git/HEAD", Hidden: ".env"})
	expect(t, newSet(t, nil, Config{ReadOnly: true, Review: true}), map[Rule]string{ReadOnly: "./ a .envrc", Hidden: ".env"})
	expect(t, newSet(t, nil, Config{GitDir: true}), map[Rule]string{Held: "config hooks/x worktrees/w/commondir", Live: "HEAD refs/heads/x"})

	for _, bad := range []string{"", ".", "../x", "[a", "!x", "~/x"} {
		if _, err := New(t.TempDir(), Config{Hide: []string{bad}}); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestWhatTheFolderAlreadyPointsAt(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	tree.Write(t, home, map[string]string{".gitconfig": "[core]\nhooksPath = everywhere\n"})
	s := newSet(t, map[string]string{
		".git/config":           "\ufeff[Core]\r\n\tHooksPath = \"tools/git hooks\" # ours\r\n[include]\npath = ../shared.cfg\n",
		"shared.cfg":            "[filter \"x\"]\nclean = sh scripts/clean.sh %f\n",
		"scripts/clean.sh":      "",
		".git/hooks/pre-commit": "-> ../../scripts/check",
		"scripts/check":         "-> real-check",
		".envrc":                "-> env/dev.sh",
		".claude/skills":        "-> ../skills",
		".env":                  "-> env/keys",
		"env/keys":              "",
		".env.local":            "-> .env.example",
		"nested/.git":           "gitdir: ../store\n",
		"store/config":          "[core]\nhooksPath = .\n",
		"linked/.git/hooks":     "-> ../hk",
		"linked/hk/":            "",
		"bare/HEAD":             "", "bare/objects/": "", "bare/refs/": "",
	}, Config{})
	if got := s.Of("tools/git hooks/pre-commit", File); got != Held {
		t.Errorf("core.hooksPath is %v", got)
	}
	expect(t, s, map[Rule]string{
		Held: `tools@ shared.cfg scripts/clean.sh scripts/check scripts/real-check env/dev.sh skills/x/SKILL.md everywhere/pre-push
			nested/pre-commit linked/hk/pre-commit bare/config bare/hooks/update`,
		Live:   "tools/ tools/other scripts/other nested/main.go bare/HEAD .env.example",
		Hidden: "env/keys",
	})
	expect(t, s, map[Rule]string{Held: "store/config"})
}

func FuzzOf(f *testing.F) {
	f.Add("a/.git/hooks")
	f.Add("\u200c/. /\xff")
	s := newSet(f, nil, Config{Hide: []string{"a/**/b"}})
	f.Fuzz(func(t *testing.T, dir string) {
		if got := s.Of(dir+"/.git/hooks/pre-commit", File); got == Live {
			t.Errorf("a hook in %q is live", dir)
		}
	})
}

func BenchmarkOf(b *testing.B) {
	s := newSet(b, map[string]string{".git/config": ""}, Config{})
	for b.Loop() {
		s.Of("internal/share/testdata/file.go", File)
	}
}
