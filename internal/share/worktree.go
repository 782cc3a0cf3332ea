package share

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/jetable/jetable/internal/host/hostpath"
)

// GitFolders returns the further folders that git needs in a project whose .git
// is a file: the common git directory of a linked worktree, or the git directory
// of a submodule. They have the project's ReadOnly and Review. There are none if
// the project or one of the others holds that directory already.
//
// The .git file came with the project and may name any path. So it counts only
// if that is a git directory outside the project, which names the project in turn.
func GitFolders(project Folder, others ...Folder) ([]Folder, error) {
	dotGit := filepath.Join(project.Host, ".git")
	pointer, ok := strings.CutPrefix(readLine(dotGit), "gitdir: ")
	if !ok {
		return nil, nil
	}
	written := absolute(project.Host, pointer) // as git in the guest will look for it
	gitDir, err := filepath.EvalSymlinks(written)
	if err != nil {
		return nil, nil // git fails here on the host too
	}
	common, linked := gitDir, filepath.Base(filepath.Dir(gitDir)) == "worktrees"
	named := samePath(absolute(gitDir, configuredWorktree(gitDir)), project.Host)
	if linked {
		common, written = filepath.Join(gitDir, "../.."), filepath.Join(written, "../..")
		named = samePath(absolute(gitDir, readLine(filepath.Join(gitDir, "gitdir"))), dotGit)
	}
	for _, shared := range append([]Folder{project}, others...) {
		if within(shared.Host, common) {
			return nil, nil
		}
	}
	if !named || within(project.Host, gitDir) || !hostpath.Exists(filepath.Join(common, "HEAD")) || !hostpath.Exists(filepath.Join(common, "objects")) {
		return nil, fmt.Errorf("cannot share the git directory %q: it does not name this folder as its worktree; "+
			"run `git worktree repair`, or share it with --share", common)
	}
	return []Folder{{Host: common, Guest: written, ReadOnly: project.ReadOnly, Review: project.Review, GitDir: true}}, nil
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

func samePath(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func within(dir, path string) bool {
	_, inside := Beneath(dir, path)
	return inside
}

// Beneath returns path relative to dir, if it is dir or inside it, under whatever name.
func Beneath(dir, path string) (string, bool) {
	outer, err := os.Stat(dir)
	if err != nil {
		return "", false
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", false
	}
	for above := path; ; above = filepath.Dir(above) {
		if info, err := os.Stat(above); err == nil && os.SameFile(info, outer) {
			relative, err := filepath.Rel(above, path)
			return relative, err == nil
		}
		if above == filepath.Dir(above) {
			return "", false
		}
	}
}
