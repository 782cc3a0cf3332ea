package restore

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// A git directory cannot be undone file by file once the user has been at it.
// Their new commit may rest on the guest's objects, and their mere `git status`
// rewrites the index, which then names objects that undo is about to remove.

// A repository is a git directory that a journal has changes in.
type repository struct {
	// used says that someone else has stored objects or moved refs since the first change.
	used bool
	// made says that it is the journal's own creation.
	made bool
}

// repositories are keyed by their paths.
type repositories map[string]repository

const errGitUsed refusal = "git has been used on it since"

// gitDirOf returns the innermost repository that holds p, and the rest of p.
func (rs repositories) gitDirOf(p string) (dir, rest string, ok bool) {
	for dir := p; len(rs) > 0; dir = path.Dir(dir) {
		if _, ok := rs[dir]; ok {
			return dir, strings.TrimPrefix(p, dir+"/"), true
		}
		if dir == "." {
			break
		}
	}
	return "", "", false
}

func findRepositories(folder *nofollow.Folder, changes []journal.Change) repositories {
	if len(changes) == 0 {
		return nil
	}
	byPath, since := map[string]journal.Change{}, changes[0].Time
	for _, c := range changes {
		byPath[c.Path], since = c, min(since, c.Time)
	}
	found, tried := repositories{}, map[string]bool{}
	for _, c := range changes {
		for p := c.Path; p != "."; p = path.Dir(p) {
			dir := path.Dir(p)
			if !slices.Contains([]string{"objects", "index", "worktrees"}, path.Base(p)) || tried[dir] {
				continue
			}
			tried[dir] = true
			head, _ := folder.Lstat(path.Join(dir, "HEAD"))
			if objects, _ := folder.Lstat(path.Join(dir, "objects")); head.IsFile() && objects.IsDir() {
				own, ok := byPath[path.Join(dir, "HEAD")]
				found[dir] = repository{usedSince(folder, dir, since, byPath), ok && !own.First().Exists}
			}
		}
	}
	return found
}

func usedSince(folder *nofollow.Folder, gitDir string, since journal.Mark, changes map[string]journal.Change) bool {
	foreign := func(name string, now nofollow.Info, _ error) error {
		c, ours := changes[name]
		switch {
		case !now.IsFile() || path.Base(name) == "index" || path.Base(name) == partial:
		case ours && c.Original == nil && (c.Explains(now) || c.Before.Same(now)):
		case ours || now.ModTime.After(since.Time()):
			return fs.SkipAll
		}
		return nil
	}
	return slices.ContainsFunc([]string{"HEAD", "packed-refs", "refs", "reftable", "worktrees", "objects"}, func(part string) bool {
		return folder.Walk(path.Join(gitDir, part), foreign) != nil
	})
}

// adjust changes the target for c so that its repository stays sound.
func (rs repositories) adjust(t *target, c journal.Change) {
	dir, rest, ok := rs.gitDirOf(c.Path)
	if !ok {
		return
	}
	switch r := rs[dir]; {
	case r.used && !t.want.Exists && (r.made || rest == "objects" || strings.HasPrefix(rest, "objects/")):
		t.err, t.listAs = errGitUsed, path.Join(dir, "objects")
		if r.made {
			t.listAs = dir
		}
	case !r.used && path.Base(rest) == "index" && (rest == "index" || strings.HasPrefix(rest, "worktrees/")):
		// With no new object, the user has staged no new content.
		if first := c.First(); !first.IsFile() || first.Saved != "" {
			t.want, t.expected = first, func(now nofollow.Info) bool { return now.IsFile() || c.Explains(now) }
		}
	}
}
