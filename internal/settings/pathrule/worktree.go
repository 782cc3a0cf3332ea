package pathrule

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// WorktreeRecords returns the folders of git directories that may each describe
// a linked worktree, and that are p or lie above it.
func (s *Set) WorktreeRecords(p string) (records []string) {
	names := split(p)
	if !slices.Contains(names, "worktrees") {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.surveyAbove(p)
	for _, inside := range s.insideGitDirs(names) {
		for i, name := range inside[:len(inside)-1] {
			// A submodule's git directory can start at any depth, also in a worktree's record.
			if name == "worktrees" && (i == 0 || slices.Contains(inside[:i-1], "modules")) && len(records) < maxHops {
				records = append(records, strings.Join(strings.Split(p, "/")[:len(names)-len(inside)+i+2], "/"))
			}
		}
	}
	return records
}

// isRecordEntry reports whether a path inside a git directory is that name in a worktree's record.
func isRecordEntry(inside []string, name string) bool {
	return len(inside) == 3 && inside[0] == "worktrees" && inside[2] == name
}

// FreesDeletion reports whether a held file may be deleted on the host at once.
// That is so for a record's commondir, without which git cannot prune the record.
// What is left cannot become a repository of its own, since its objects are held.
func (s *Set) FreesDeletion(p string) bool {
	names := split(p)
	if s.config.Review || s.hold.cover(names) || s.Of(p, File) != Held || toolReads(names, File) {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	insides := s.insideGitDirs(names)
	return len(insides) == 1 && isRecordEntry(insides[0], "commondir")
}

// mainCheckout returns the folder whose .git has gitDir as a worktree's record. Both paths are absolute.
func mainCheckout(gitDir string) (string, bool) {
	return strings.CutSuffix(filepath.Dir(gitDir), "/.git/worktrees")
}

// noteWorktree remembers a linked worktree whose main checkout is in the folder too. The caller holds mu.
func (s *Set) noteWorktree(top, gitDir string) bool {
	main, isLinked := mainCheckout(gitDir)
	rel, err := filepath.Rel(s.folder, main)
	key, _ := s.key(top)
	if !isLinked || err != nil || !filepath.IsLocal(rel) || key == "" || len(s.found.worktrees) >= maxSurveyed {
		return false
	}
	s.found.worktrees[key] = rel
	s.surveyAbove(path.Join(rel, ".git"))
	return true
}

// admitWorktree reports whether the folder dir may become a worktree, if that is
// what gitDir makes it. It may not if the host has a file there already that
// would then be held, such as a hook in what core.hooksPath names.
func (s *Set) admitWorktree(dir, gitDir string) bool {
	if _, isLinked := mainCheckout(gitDir); !isLinked {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	budget := maxSurveyed
	return s.noteWorktree(filepath.Join(s.folder, dir), gitDir) && !s.hasHeldTwin(dir, &budget)
}

func (s *Set) hasHeldTwin(dir string, budget *int) bool {
	return slices.ContainsFunc(list(filepath.Join(s.folder, dir)), func(entry fs.DirEntry) bool {
		p := path.Join(dir, entry.Name())
		*budget--
		return *budget < 0 || s.holdsTwin(split(p), KindOf(entry.Type())) || entry.IsDir() && s.hasHeldTwin(p, budget)
	})
}

// holdsTwin reports whether a path of a linked worktree is held in its main
// checkout, by git's settings or by a pattern from the top. The caller holds mu.
func (s *Set) holdsTwin(names []string, kind Kind) bool {
	for i := 1; i < len(names) && len(s.found.worktrees) > 0; i++ {
		if main, ok := s.found.worktrees[strings.Join(names[:i], "/")]; ok && names[i] != ".git" {
			if twin := append(split(main), names[i:]...); s.found.holds(twin, kind) || s.hold.cover(twin) {
				return true
			}
		}
	}
	return false
}

// Twin returns the same path in the main checkout, for one in a linked worktree, if
// both are held. Since the guest cannot have written the twin, the host may have a copy of it at p.
func (s *Set) Twin(p string) (twin string, ok bool) {
	names := split(p)
	if s.config.Review || slices.Contains(names, ".git") || s.Of(p, File) != Held {
		return "", false
	}
	s.mu.Lock()
	for i := len(names) - 1; i > 0 && twin == ""; i-- {
		if main, ok := s.found.worktrees[strings.Join(names[:i], "/")]; ok {
			twin = path.Join(main, strings.SplitN(p, "/", i+1)[i])
		}
	}
	inGitDir := len(s.insideGitDirs(names)) > 0 || len(s.insideGitDirs(split(twin))) > 0
	s.mu.Unlock()
	return twin, twin != "" && !inGitDir && s.Of(twin, File) == Held
}
