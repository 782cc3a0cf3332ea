package share

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// GitFolders returns the further folders that git needs in a project whose .git
// is a file: the common git directory of a linked worktree, or the git directory
// of a submodule. They have the project's ReadOnly and Review.
//
// The .git file came with the project and may name any path. So it counts only
// if the git directory, which is outside the project, names the project in turn.
func GitFolders(project Folder) ([]Folder, error) {
	dotGit := filepath.Join(project.Host, ".git")
	pointer, ok := strings.CutPrefix(readLine(dotGit), "gitdir: ")
	if !ok {
		return nil, nil
	}
	gitDir := absolute(project.Host, pointer)
	common := gitDir
	if line := readLine(filepath.Join(gitDir, "commondir")); line != "" {
		common = absolute(gitDir, line)
	}
	if !exists(common) || within(project.Host, common) {
		return nil, nil
	}
	worktree := samePath(filepath.Join(gitDir, "..", ".."), common) &&
		samePath(absolute(gitDir, readLine(filepath.Join(gitDir, "gitdir"))), dotGit)
	submodule := common == gitDir && samePath(absolute(gitDir, configuredWorktree(gitDir)), project.Host)
	if within(project.Host, gitDir) || !worktree && !submodule {
		return nil, fmt.Errorf("cannot share the git directory %q: it does not name this folder as its worktree; "+
			"run `git worktree repair`, or share it with --share", common)
	}
	return []Folder{{Host: common, Guest: common, ReadOnly: project.ReadOnly, Review: project.Review, GitDir: true}}, nil
}

// configuredWorktree returns core.worktree as git writes it for a submodule.
func configuredWorktree(gitDir string) string {
	config, _ := readSmall(ownPlace(filepath.Join(gitDir, "config")))
	for line := range strings.Lines(string(config)) {
		if key, value, ok := strings.Cut(line, "="); ok && strings.EqualFold(strings.TrimSpace(key), "worktree") {
			return strings.Trim(strings.TrimSpace(value), `"`)
		}
	}
	return ""
}

// readLine returns the first line of a regular file, or "".
func readLine(path string) string {
	data, _ := readSmall(ownPlace(path))
	line, _, _ := strings.Cut(string(data), "\n")
	return strings.TrimSuffix(line, "\r")
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func samePath(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// within reports whether path, with its symlinks resolved, is dir or lies below it.
func within(dir, path string) bool {
	path, err := filepath.EvalSymlinks(path)
	for ; err == nil; path = filepath.Dir(path) {
		if samePath(dir, path) {
			return true
		}
		if path == filepath.Dir(path) {
			break
		}
	}
	return false
}
