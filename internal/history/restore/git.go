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

// A repository is a git directory that has changes to take back.
type repository struct {
	// since is the time of the first of them, and moved says that they are more than a fresh index.
	since journal.Mark
	moved bool
	// used says that someone else has stored objects or moved refs since, and later that a turn which stays has.
	used, later bool
	// made says that it is the sandbox's own creation.
	made bool
}

// repositories are keyed by their paths.
type repositories map[string]*repository

const (
	errGitUsed  refusal = "git has been used on it since"
	errGitLater refusal = "a later turn has used git, so the commits stay, and only the files were changed"
)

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

// keepRepositoriesSound changes the targets that would leave a repository broken. With force, only later turns count.
func keepRepositoriesSound(folder *nofollow.Folder, record *journal.Record, targets []*target, force bool) {
	found := findRepositories(folder, targets)
	byPath := map[string]*target{}
	for _, t := range targets {
		byPath[t.path] = t
		if dir, rest, ok := found.gitDirOf(t.path); ok {
			for _, e := range slices.Concat(t.reversal.work.Off, t.reversal.work.On) {
				if r := found[dir]; e.Changed() {
					r.since, r.moved = min(r.since, e.Time), r.moved || isState(rest)
				}
			}
		}
	}
	for _, h := range record.Paths {
		if dir, rest, ok := found.gitDirOf(h.Path); ok && isState(rest) {
			for e := range h.Standing(journal.Forever) {
				t := byPath[h.Path]
				stays := t == nil || !slices.Contains(t.reversal.outcome.Off, e)
				found[dir].later = found[dir].later || stays && e.Time > found[dir].since && ownChange(e)
			}
		}
	}
	for dir, r := range found {
		head := byPath[path.Join(dir, "HEAD")]
		r.used, r.made = !force && usedSince(folder, dir, r.since, record), head != nil && !head.want.Exists
	}
	for _, t := range targets {
		found.adjust(t)
	}
}

// stateNames are what a git directory keeps its history in.
var stateNames = []string{"HEAD", "packed-refs", "refs", "reftable", "worktrees", "objects"}

// isState reports whether a path in a git directory is part of its history.
func isState(rest string) bool {
	top, _, _ := strings.Cut(rest, "/")
	return slices.Contains(stateNames, top) && path.Base(rest) != "index" && path.Base(rest) != partial
}

func findRepositories(folder *nofollow.Folder, targets []*target) repositories {
	found, tried := repositories{}, map[string]bool{}
	for _, t := range targets {
		for p := t.path; p != "."; p = path.Dir(p) {
			dir := path.Dir(p)
			if base := path.Base(p); base != "index" && !slices.Contains(stateNames, base) || tried[dir] {
				continue
			}
			tried[dir] = true
			head, _ := folder.Lstat(path.Join(dir, "HEAD"))
			if objects, _ := folder.Lstat(path.Join(dir, "objects")); head.IsFile() && objects.IsDir() {
				found[dir] = &repository{since: journal.Forever}
			}
		}
	}
	return found
}

func usedSince(folder *nofollow.Folder, gitDir string, since journal.Mark, record *journal.Record) bool {
	foreign := func(name string, now nofollow.Info, _ error) error {
		if !now.IsFile() || !isState(strings.TrimPrefix(name, gitDir+"/")) {
			return nil
		}
		var entries []*journal.Entry
		if h := record.Paths[name]; h != nil {
			entries = slices.DeleteFunc(slices.Clone(h.Entries), func(e *journal.Entry) bool { return e.Held != nil || e.Time < since })
		}
		if len(entries) == 0 {
			if now.ModTime.After(since.Time()) && !slices.ContainsFunc(record.Outages, func(p journal.Period) bool { return p.Has(now.Changed) }) {
				return fs.SkipAll
			}
			return nil
		}
		last, live := entries[len(entries)-1], journal.Live(folder, name, now)
		if journal.Unbroken(entries) && (last.After.Info.Same(now) || last.Explains(live) || entries[0].Before.Matches(live)) {
			return nil
		}
		return fs.SkipAll
	}
	return slices.ContainsFunc(stateNames, func(part string) bool { return folder.Walk(path.Join(gitDir, part), foreign) != nil })
}

// adjust changes a target so that its repository stays sound.
func (rs repositories) adjust(t *target) {
	dir, rest, ok := rs.gitDirOf(t.path)
	if !ok {
		return
	}
	t.reversal.byLine = false
	switch r := rs[dir]; {
	case r.later:
		t.err, t.listAs, t.quiet = errGitLater, dir, !r.moved
	case r.used && !t.want.Exists && (r.made || rest == "objects" || strings.HasPrefix(rest, "objects/")):
		t.err, t.listAs = errGitUsed, path.Join(dir, "objects")
		if r.made {
			t.listAs = dir
		}
	case path.Base(rest) == "index" && (rest == "index" || strings.HasPrefix(rest, "worktrees/")):
		// With no new object, the user has staged no new content.
		t.reversal.force = t.reversal.force || !r.used && !t.want.Unread()
	}
}
