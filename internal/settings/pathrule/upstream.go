package pathrule

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/jetable/jetable/internal/host/gitfile"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// A push goes where it went. A new remote is held, since its mere name can make it a
// branch's default, and so each remote in the host's settings is one that the user has.

// A repository is what the rules remember of one git directory.
type repository struct {
	// branches are those that it had before the guest touched any, folded. It is nil if that is not known.
	branches map[string]bool
	// upstreams are those that the guest has given to its own branches.
	upstreams map[string]upstream
	// made says that the guest made it, so that it has no route of the user's.
	made bool
}

// An upstream is a branch's values of remote and of merge.
type upstream struct{ remote, merge []string }

func upstreamOf(values map[setting][]string, branch string) upstream {
	return upstream{values[setting{"branch", branch, "remote", ""}], values[setting{"branch", branch, "merge", ""}]}
}

func (u upstream) equal(o upstream) bool {
	return slices.Equal(u.remote, o.remote) && slices.Equal(u.merge, o.merge)
}

// only reports whether each of the values is one of those allowed.
func only(values []string, allowed ...string) bool {
	return !slices.ContainsFunc(values, func(value string) bool { return !slices.Contains(allowed, value) })
}

// Limits on what a guest can make the host remember.
const (
	maxRepositories = 1 << 10
	maxBranches     = 1 << 20
)

// noteBranches looks at a repository before the guest can change the branch at p. The caller holds mu.
func (s *Set) noteBranches(p string, names []string) {
	for i, name := range names {
		if name == "packed-refs" || name == "refs" && i+1 < len(names) && names[i+1] == "heads" {
			if parts := strings.Split(p, "/"); len(parts) == len(names) {
				s.repository(path.Join(".", path.Join(parts[:i]...)))
			}
		}
	}
}

// repository returns what is known of a git directory. The caller holds mu.
func (s *Set) repository(gitDir string) *repository {
	key := folded(gitDir)
	if r := s.repositories[key]; r != nil {
		return r
	}
	r := &repository{upstreams: map[string]upstream{}}
	if len(s.repositories) < maxRepositories && s.branches < maxBranches {
		r.branches = s.readBranches(gitDir)
		s.repositories[key], s.branches = r, s.branches+len(r.branches)
	}
	return r
}

func folded(p string) string { return strings.Join(split(p), "/") }

// readBranches returns nil if it cannot tell.
func (s *Set) readBranches(gitDir string) map[string]bool {
	folder, err := nofollow.Open(s.folder)
	if err != nil {
		return nil
	}
	defer folder.Close()
	refs, err := gitfile.ReadRefs(folder.FS(gitDir), gitfile.Branches)
	if err != nil {
		return nil
	}
	branches := map[string]bool{}
	for name := range refs {
		branches[folded(strings.TrimPrefix(name, gitfile.Branches))] = true
	}
	return branches
}

// projectConfig is projectGitConfig for the config of a git directory.
func (s *Set) projectConfig(gitDir string, host, guest []byte) ([]byte, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.repository(gitDir)
	// One at the top is where the user will push their files from, whoever made it.
	if r.made = r.made || len(host) == 0 && len(r.branches) == 0 && gitDir != "." && folded(gitDir) != ".git"; r.made {
		return projectGitConfig(host, guest, func(setting) bool { return true })
	}
	ours, _ := parseGitConfig(host)
	theirs, _ := parseGitConfig(guest)
	routes := routes{repository: r, have: valuesOf(ours), want: valuesOf(theirs), elsewhere: valuesOf(s.otherSettings(gitDir, ours))}
	routes.findRemotes()
	routes.present = sync.OnceValue(func() map[string]bool { return s.readBranches(gitDir) })
	out, whole := projectGitConfig(host, guest, routes.allow)
	result, _ := parseGitConfig(out)
	values := valuesOf(result)
	for name := range values {
		if name.section == "branch" && routes.isGuests(name.subsection) {
			r.upstreams[name.subsection] = upstreamOf(values, name.subsection)
		}
	}
	return out, whole
}

// otherSettings returns what git may read for a repository besides its config, whatever the conditions.
func (s *Set) otherSettings(gitDir string, config []entry) (all []entry) {
	dir := filepath.Join(s.folder, gitDir)
	var include func(from string, entries []entry, hops int)
	read := func(file string, hops int) {
		entries, _ := parseGitConfig(readSmall(file))
		all = append(all, entries...)
		include(filepath.Dir(file), entries, hops)
	}
	include = func(from string, entries []entry, hops int) {
		for _, e := range entries {
			if (e.section == "include" || e.section == "includeif") && e.key == "path" && hops > 0 {
				read(absolute(from, e.value), hops/2)
			}
		}
	}
	include(dir, config, maxHops)
	for _, file := range append(usersConfigs(), filepath.Join(dir, "config.worktree")) {
		read(file, maxHops)
	}
	for _, worktree := range list(filepath.Join(dir, "worktrees")) {
		read(filepath.Join(dir, "worktrees", worktree.Name(), "config.worktree"), maxHops)
	}
	return all
}

// usersConfigs returns the files that apply to all of the user's repositories.
func usersConfigs() []string {
	files := []string{"/etc/gitconfig"}
	if home, err := os.UserHomeDir(); err == nil {
		files = append(files, filepath.Join(home, ".gitconfig"), filepath.Join(home, ".config/git/config"))
	}
	if dir := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		files = append(files, filepath.Join(dir, "git/config"))
	}
	if file := os.Getenv("GIT_CONFIG_GLOBAL"); filepath.IsAbs(file) {
		files = append(files, file)
	}
	return files
}
