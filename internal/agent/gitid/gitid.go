// Package gitid finds the name and e-mail address that the user commits under,
// and nothing else of their git configuration, which may hold tokens. It reads
// the files itself: running git would cost every start a process.
package gitid

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/jetable/jetable/internal/settings/pathrule"
)

// maxDepth is git's own limit on includes.
const maxDepth = 10

// An Identity may have either field empty.
type Identity struct {
	Name, Email string
}

type reader struct {
	Identity
	home, gitDir string
}

// Read returns the user's identity for the project in a folder. The project's
// own configuration is left to the guest's git, which sees it.
func Read(project string, getenv func(string) string) Identity {
	r := reader{home: getenv("HOME"), gitDir: filepath.Join(project, ".git")}
	if path := getenv("GIT_CONFIG_GLOBAL"); path != "" {
		r.read(path, 0)
	} else {
		r.read(filepath.Join(cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(r.home, ".config")), "git", "config"), 0)
		r.read(filepath.Join(r.home, ".gitconfig"), 0)
	}
	return Identity{Name: cmp.Or(getenv("GIT_AUTHOR_NAME"), r.Name), Email: cmp.Or(getenv("GIT_AUTHOR_EMAIL"), r.Email, getenv("EMAIL"))}
}

func (r *reader) read(path string, depth int) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || depth > maxDepth {
		return
	}
	text, _ := os.ReadFile(path)
	dir := filepath.Dir(path)
	pathrule.VisitGitConfig(text, func(section, subsection, key, value string) {
		switch {
		case section == "user" && subsection == "" && key == "name":
			r.Name = value
		case section == "user" && subsection == "" && key == "email":
			r.Email = value
		case key == "path" && (section == "include" || section == "includeif" && r.holds(subsection, dir)):
			if value = r.expand(value); !filepath.IsAbs(value) {
				value = filepath.Join(dir, value)
			}
			r.read(value, depth+1)
		}
	})
}

// holds judges the condition of an includeIf in dir. Only gitdir is understood.
func (r *reader) holds(condition, dir string) bool {
	kind, pattern, _ := strings.Cut(condition, ":")
	if rest, ok := strings.CutPrefix(pattern, "./"); ok {
		pattern = dir + "/" + rest
	} else if pattern = r.expand(pattern); !filepath.IsAbs(pattern) {
		pattern = "**/" + pattern
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	if kind == "gitdir/i" {
		return doublestar.MatchUnvalidated(strings.ToLower(pattern), strings.ToLower(r.gitDir))
	}
	return kind == "gitdir" && doublestar.MatchUnvalidated(pattern, r.gitDir)
}

func (r *reader) expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return r.home + "/" + rest
	}
	return path
}

// Config is the identity as a git config file.
func (id Identity) Config() string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	config := "[user]\n"
	if id.Name != "" {
		config += "\tname = \"" + escape.Replace(id.Name) + "\"\n"
	}
	if id.Email != "" {
		config += "\temail = \"" + escape.Replace(id.Email) + "\"\n"
	}
	return config
}
