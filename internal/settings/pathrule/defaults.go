package pathrule

import (
	"slices"
	"strings"
)

// secretName reports whether files of that folded name usually hold keys.
func secretName(name string) bool {
	switch {
	case name == ".env", name == ".dev.vars", name == ".envrc.local", name == ".envrc.private":
		return true
	case strings.HasPrefix(name, ".env."), strings.HasPrefix(name, ".env-"), strings.HasPrefix(name, ".env_"),
		strings.HasPrefix(name, ".env~"), strings.HasPrefix(name, ".dev.vars."):
		words := strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' })
		return !slices.ContainsFunc(words, func(word string) bool { return slices.Contains(exampleWords, word) })
	}
	return false
}

// exampleWords mark a file such as .env.example, which is meant to be read.
var exampleWords = []string{"example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema"}

// heldNames are files, and folders with all that is in them, that a program on
// the host obeys without being asked to run anything.
var heldNames = []string{
	// jetable
	"jetable.toml", ".jetable", "consignes.md", "instructions.md",
	// git and its hook managers
	".gitconfig", ".gitmodules", ".lfsconfig", ".githooks", ".husky", ".pre-commit-config.yaml", ".pre-commit-config.yml",
	"lefthook.yml", "lefthook.yaml", "lefthook.toml", "lefthook.json", "lefthook-local.yml", "lefthook-local.yaml",
	".lefthook.yml", ".lefthook.yaml", ".lefthook.toml", ".lefthook.json", ".lefthook-local.yml", ".lefthook-local.yaml",
	".lefthook", ".lefthook-local",
	// shells, and what they run on entering a folder
	".envrc", ".direnv", ".autoenv", ".autoenv.zsh", "mise.toml", "mise.local.toml", ".mise.toml", ".mise.local.toml", ".mise",
	".bashrc", ".bash_profile", ".bash_login", ".bash_aliases", ".bash_logout", ".profile",
	".zshrc", ".zprofile", ".zshenv", ".zlogin", ".zlogout", ".ripgreprc", ".gdbinit", ".lldbinit",
	// editors
	".vscode", ".idea", ".zed", ".helix", ".fleet", ".devcontainer", ".devcontainer.json",
	".exrc", ".vimrc", ".nvimrc", ".nvim.lua", ".lazy.lua", ".dir-locals.el", ".dir-locals-2.el",
	// agents
	".claude", ".claude.json", ".mcp.json", ".codex", ".gemini", ".opencode", "opencode.json", "opencode.jsonc",
	".cursor", ".windsurf", ".continue", ".kiro", ".roo", ".amazonq", ".aider.conf.yml",
	// package managers' own settings, which act on any of their commands
	".npmrc", ".yarnrc", ".yarnrc.yml", ".pnpmfile.cjs", "bunfig.toml", ".bunfig.toml", ".bazelrc", ".bazeliskrc",
}

// shippedNames are not held inside node_modules, where packages ship them by
// the hundred and nobody opens an editor.
var shippedNames = []string{".vscode", ".idea", ".devcontainer", ".husky", ".gitmodules", ".npmrc", ".yarnrc", ".yarnrc.yml"}

// heldPairs are like heldNames, but only inside a folder of the first name.
var heldPairs = [][2]string{
	{".config", "git"}, {".config", "mise"}, {".config", "mise.toml"}, {".github", "hooks"},
	{".cargo", "config"}, {".cargo", "config.toml"}, {".yarn", "plugins"}, {".yarn", "releases"},
	{".mvn", "extensions.xml"}, {".mvn", "jvm.config"}, {".hg", "hgrc"}, {".sl", "config"}, {".jj", "repo"},
}

// heldSuffixes are the endings of editors' project files.
var heldSuffixes = []string{".code-workspace", ".sublime-project"}

// toolReads reports whether the folded path is on the lists above.
func toolReads(names []string, kind Kind) bool {
	for i, name := range names {
		rest := names[i+1:]
		switch {
		case slices.Contains(names[:i], "node_modules") && slices.Contains(shippedNames, name):
			// It is the package's own business.
		case name == ".claude" && len(rest) > 0 && rest[0] == "worktrees" && (len(rest) > 1 || kind == Dir):
			// These are checkouts, and the names further on decide.
		case name == ".claude" && len(rest) == 0 && kind == Dir:
			// The folder has to be real for those checkouts to be.
		case slices.Contains(heldNames, name):
			return true
		}
		if !strings.HasPrefix(name, ".") {
			continue
		}
		for _, pair := range heldPairs {
			// As a symlink, the outer name would lead to a folder that is not held.
			if name == pair[0] && (len(rest) == 0 && kind == Symlink || len(rest) > 0 && rest[0] == pair[1]) {
				return true
			}
		}
	}
	last := names[len(names)-1]
	return slices.ContainsFunc(heldSuffixes, func(suffix string) bool { return strings.HasSuffix(last, suffix) })
}

// IsGitBookkeeping reports whether path is git's own record, which nobody needs
// to read: neither a hook or a setting, nor a stranger's file put in .git.
func IsGitBookkeeping(path string, kind Kind) bool {
	names := split(path)
	if len(names) > 0 && names[len(names)-1] == ".git" {
		return kind == Dir
	}
	for i := 1; i < len(names); i++ {
		// A bare repository's name counts only for another shared folder, whose name is the user's.
		if names[i-1] == ".git" || names[0] == "" && strings.HasSuffix(names[i-1], ".git") {
			first := strings.TrimSuffix(names[i], ".lock")
			known := slices.Contains(gitRecords, first) || strings.HasSuffix(first, "head") || strings.HasSuffix(first, "msg")
			return known && !gitRuns(names[i:], kind)
		}
	}
	return false
}

var gitRecords = []string{
	"objects", "refs", "reftable", "packed-refs", "logs", "index", "info", "hooks", "branches", "description", "shallow",
	"modules", "worktrees", "lfs", "rr-cache", "rebase-apply", "sequencer", "auto_merge", "merge_mode", "merge_rr", "gc.pid", "gc.log",
}

// gitRuns reports whether git takes commands from a path inside a git directory.
func gitRuns(names []string, kind Kind) bool {
	if kind == Symlink {
		return true
	}
	if first := names[0]; first != "modules" && first != "worktrees" {
		for i, name := range names {
			// Beside a HEAD, either makes a repository.
			if (name == "objects" || name == "commondir") && hasHeadOfRefs(names[:i]) {
				return true
			}
		}
		return gitDirEntryRuns(names, kind)
	}
	if isRecordEntry(names, "objects") {
		return true // With it, a record that has lost its commondir would be a repository.
	}
	// A submodule's name may have slashes, so its git directory can start at any depth.
	for i := 2; i < len(names); i++ {
		if gitDirEntryRuns(names[i:], kind) {
			return true
		}
	}
	return false
}

// gitKeepsHead reports whether a HEAD inside a git directory is in one of git's
// own places, where gitRuns holds what else would make a repository of its folder.
func gitKeepsHead(names []string) bool {
	dir := names[:len(names)-1]
	return len(dir) == 0 || len(dir) > 1 && (dir[0] == "modules" || dir[0] == "worktrees") || hasHeadOfRefs(dir)
}

// hasHeadOfRefs reports whether a folder of a git directory has a HEAD that is only a ref, or the log of one.
func hasHeadOfRefs(dir []string) bool {
	if len(dir) > 0 && dir[0] == "logs" {
		if dir = dir[1:]; len(dir) == 0 {
			return true
		}
	}
	return len(dir) == 3 && dir[0] == "refs" && dir[1] == "remotes"
}

func gitDirEntryRuns(names []string, kind Kind) bool {
	switch strings.TrimSuffix(names[0], ".lock") {
	case "config", "config.worktree", "commondir":
		return len(names) == 1 && kind != Dir
	case "hooks":
		// `git init` makes the folder and fills it with samples, which never run.
		harmless := len(names) == 1 && kind == Dir || len(names) == 2 && kind == File && strings.HasSuffix(names[1], ".sample")
		return !harmless
	case "objects":
		// Alternates would draw objects from the user's other repositories into this one.
		return len(names) == 3 && names[1] == "info" && strings.HasSuffix(names[2], "alternates")
	case "remotes", "branches":
		return len(names) == 2 && kind != Dir // Each is a remote, in an older form.
	case "rebase-merge":
		return true // Its list of things to do may have exec lines.
	}
	return false
}
