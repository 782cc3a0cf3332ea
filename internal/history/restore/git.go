package restore

import (
	"errors"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// A git directory cannot be undone file by file once the user has been at it.
// Their new commit may rest on the guest's objects, and their mere `git status`
// rewrites the index, which then names objects that undo is about to remove.
// Force does not reach into such a repository's history, where it would drop their commits.

// A repository is a git directory that has changes to take back.
type repository struct {
	// since is the time of the first of them, and moved says that they are more than a fresh index.
	since journal.Mark
	moved bool
	// used says that someone else has stored objects or moved refs since, and later that a turn which stays has.
	used, later bool
	// made says that it is the sandbox's own creation.
	made bool
	// taken says that someone else has moved HEAD or its branch, and repacked that their commits may hide among the packed refs.
	taken, repacked bool
}

// repositories are keyed by their paths.
type repositories map[string]*repository

const (
	errGitUsed   refusal = "git has been used on it since"
	errGitLater  refusal = "a later turn has used git, so the commits stay, and only the files were changed"
	errGitPacked refusal = "its refs have been packed since, and may hold commits of yours, so the commits stay, and only the files were changed"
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

// keepRepositoriesSound changes the targets that would leave a repository broken. With all, no turn is to stay.
func keepRepositoriesSound(folder *nofollow.Folder, record *journal.Record, targets []*target, all bool) {
	byPath := map[string]*target{}
	for _, t := range targets {
		byPath[t.path] = t
	}
	found := findRepositories(folder, maps.Keys(byPath))
	for _, t := range targets {
		if dir, rest, ok := found.gitDirOf(t.path); ok {
			entries := slices.Concat(t.reversal.work.Off, t.reversal.work.On)
			if t.reversal.override {
				entries = t.reversal.history.Entries
			}
			for _, e := range entries {
				if r := found[dir]; e.Changed() {
					r.since, r.moved = min(r.since, e.Time), r.moved || isState(rest)
				}
			}
		}
	}
	for _, h := range record.Paths {
		if dir, rest, ok := found.gitDirOf(h.Path); ok && isState(rest) && !all {
			for e := range h.Standing(journal.Forever) {
				t := byPath[h.Path]
				stays := t == nil || !slices.Contains(t.reversal.outcome.Off, e)
				found[dir].later = found[dir].later || stays && e.Time > found[dir].since && ownChange(e)
			}
		}
	}
	for dir, r := range found {
		head := byPath[path.Join(dir, "HEAD")]
		w := witness{folder, record, r.since}
		if r.used, r.made = w.used(dir), head != nil && !head.want.Exists; r.used {
			r.taken, r.repacked = w.movedHead(dir), w.repacked(dir, targets)
		}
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

func findRepositories(folder *nofollow.Folder, paths iter.Seq[string]) repositories {
	found, tried := repositories{}, map[string]bool{}
	for name := range paths {
		for p := name; p != "."; p = path.Dir(p) {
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

// adjust changes a target so that its repository stays sound.
func (rs repositories) adjust(t *target) {
	dir, rest, ok := rs.gitDirOf(t.path)
	if !ok {
		return
	}
	t.reversal.byLine = false
	r, index := rs[dir], isIndex(rest)
	history := index || isState(rest) && !isObject(rest) || strings.HasPrefix(rest, "logs/")
	if r.used && history && (!index || r.taken || r.repacked) {
		t.unforce()
	}
	switch {
	case r.later:
		t.err, t.listAs, t.quiet = errGitLater, dir, !r.moved
	case r.used && !t.want.Exists && r.made:
		t.err, t.listAs = errGitUsed, dir
	case r.used && !t.want.Exists && isObject(rest):
		t.err, t.listAs = errGitUsed, path.Join(dir, "objects")
	case r.repacked && history:
		t.err, t.listAs = errGitPacked, dir
	case r.taken && rest == "HEAD":
		t.err = errGitUsed
	case index:
		// With no new object, the user has staged no new content.
		t.reversal.force = t.reversal.force || !r.used && !t.want.Unread()
	}
}

func isObject(rest string) bool {
	return rest == "objects" || strings.HasPrefix(rest, "objects/") || strings.HasPrefix(rest, "lfs/objects/")
}

func isIndex(rest string) bool {
	return rest == "index" || path.Base(rest) == "index" && strings.HasPrefix(rest, "worktrees/")
}

// unforce keeps a target from overwriting what someone else has written.
func (t *target) unforce() {
	v := t.reversal
	t.unforced = true
	if v.force, v.override = false, false; !v.work.Empty() {
		t.want = v.aim()
	}
	t.decide = func(now journal.Version) (journal.Version, error) {
		want, err := v.decide(now)
		if errors.Is(err, errEdited) {
			err = errGitUsed
		}
		return want, err
	}
}
