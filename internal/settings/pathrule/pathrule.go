// Package pathrule decides what a guest may do to each path of a shared folder.
//
// The guest chooses the names, so they are compared as the laxest file system
// would compare them: in any letter case and Unicode form. The guest also
// writes much of what is in the folder, so all that is read from there can
// only add a restriction.
//
// Paths are relative and slash-separated, and "." is the folder itself.
package pathrule

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// A Rule says who sees a path and where writes to it go.
type Rule uint8

// The rules.
const (
	Live      Rule = iota // writes reach the host, journalled
	Held                  // writes wait for `jetable apply`
	ReadOnly              // writes fail
	Hidden                // the guest cannot see or make it
	GuestOnly             // the guest has its own, and never the host's
)

func (r Rule) String() string {
	return [...]string{"live", "held", "read-only", "hidden", "guest-only"}[r]
}

// Kind is what is, or is about to be, at a path.
type Kind uint8

// The kinds. File is anything but the other two.
const (
	File Kind = iota
	Dir
	Symlink
)

// KindOf returns the kind of a file with that mode.
func KindOf(mode fs.FileMode) Kind {
	switch {
	case mode.IsDir():
		return Dir
	case mode&fs.ModeSymlink != 0:
		return Symlink
	}
	return File
}

// Config is the user's choices. The lists hold globs as in .gitignore: one
// without a slash matches at any depth, and one that matches a folder covers
// all that is in it.
type Config struct {
	ReadOnly bool `json:"read_only,omitempty"`
	// Review holds every write.
	Review bool     `json:"review,omitempty"`
	Hide   []string `json:"hide,omitempty"`
	// Show lifts Hide, and the default hiding.
	Show      []string `json:"show,omitempty"`
	Hold      []string `json:"hold,omitempty"`
	GuestOnly []string `json:"guest_only,omitempty"`
	// Dependencies makes guest-only the folders of dependencies that git leaves out.
	Dependencies bool `json:"dependencies,omitempty"`
	// GitDir says that the folder is itself a git directory.
	GitDir bool `json:"git_dir,omitempty"`
}

// A Set gives each path of one folder its rule. It may be used from several goroutines.
type Set struct {
	folder                      string
	config                      Config
	hide, show, hold, guestOnly globs

	mu    sync.Mutex
	found findings
	// repositories are keyed by their folded paths, and have so many branches in all.
	repositories map[string]*repository
	branches     int
	// own says, by folded path, whether a folder is the guest's own by default.
	own     map[string]bool
	tracked tracked
}

// New returns the rules of folder. It reads nothing there yet.
func New(folder string, config Config) (*Set, error) {
	s := &Set{folder: folder, config: config, found: newFindings(), repositories: map[string]*repository{}, own: map[string]bool{}}
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		s.folder = resolved
	}
	for _, list := range []struct {
		flag     string
		patterns []string
		into     *globs
	}{
		{"hide", config.Hide, &s.hide},
		{"show", config.Show, &s.show},
		{"hold", config.Hold, &s.hold},
		{"guest-only", config.GuestOnly, &s.guestOnly},
	} {
		for _, pattern := range list.patterns {
			g, err := parseGlob(pattern, folder, s.folder)
			if err != nil {
				return nil, fmt.Errorf("%s %q: %w", list.flag, pattern, err)
			}
			*list.into = append(*list.into, g)
		}
	}
	return s, nil
}

// Of returns the rule of path. The kind decides only between Live and Held.
func (s *Set) Of(path string, kind Kind) Rule {
	names := split(path)
	switch {
	case s.guestTop(path, names) != "":
		return GuestOnly
	case s.hides(path, names):
		return Hidden
	case s.config.ReadOnly:
		return ReadOnly
	case s.config.Review || s.hold.cover(names) || s.hostRuns(path, names, kind):
		return Held
	}
	return Live
}

// Hides reports whether the rule of path is Hidden, and is quicker than Of.
func (s *Set) Hides(path string) bool {
	names := split(path)
	return s.hides(path, names) && s.guestTop(path, names) == ""
}

// HidesOnTheWay also looks at the folders above, which whoever puts a file at name would make.
func (s *Set) HidesOnTheWay(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if s.Hides(name) {
			return true
		}
	}
	return false
}

func (s *Set) hides(path string, names []string) bool {
	return (s.hide.cover(names) || s.isSecret(path, names)) && !s.show.cover(names)
}

// isSecret reports whether a path is hidden by default. Only its last name
// counts, and a folder called .env is a Python environment, not a secret.
func (s *Set) isSecret(path string, names []string) bool {
	if len(names) == 0 {
		return false
	}
	if secretName(names[len(names)-1]) {
		return !s.isFolder(path)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.survey(".")
	return len(s.found.secrets) > 0 && s.found.secrets[strings.Join(names, "/")]
}

// hostRuns reports whether a program on the host would take orders from path.
func (s *Set) hostRuns(path string, names []string, kind Kind) bool {
	if len(names) == 0 {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.surveyAbove(path)
	if s.found.holds(names, kind) || s.holdsTwin(names, kind) {
		return true
	}
	if toolReads(names, kind) {
		return true
	}
	last := names[len(names)-1]
	if last == ".git" && kind != Dir || strings.HasSuffix(last, ".git") && kind == Symlink {
		return true
	}
	insides := s.insideGitDirs(names)
	if len(insides) > 0 {
		s.noteBranches(path, names)
	}
	if slices.ContainsFunc(insides, func(inside []string) bool { return gitRuns(inside, kind) }) {
		return true
	}
	// A HEAD would make its folder a bare repository, with a config that was not held.
	return kind != Dir && last == "head" && !slices.ContainsFunc(insides, gitKeepsHead) &&
		(filepath.Base(path) != strings.ToLower(filepath.Base(path)) || s.foldsCase())
}

// insideGitDirs returns the rest of names after each git directory on the way. The caller holds mu.
func (s *Set) insideGitDirs(names []string) (insides [][]string) {
	for i := range names {
		if i == 0 && s.config.GitDir || i > 0 && strings.HasSuffix(names[i-1], ".git") ||
			len(s.found.gitDirs) > 0 && s.found.gitDirs[strings.Join(names[:i], "/")] {
			insides = append(insides, names[i:])
		}
	}
	return insides
}
