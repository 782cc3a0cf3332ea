package job

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/settings/pathrule"
	"github.com/jetable/jetable/internal/wire"
)

// shareGit keeps the git directory writable in a project whose working tree is
// read-only. The host never runs git on an agent's work, so the guest pushes
// the branch there itself, under the share's rules and into its journal.
func shareGit(s *settings.Settings) error {
	gitDir := filepath.Join(s.Project, ".git")
	info, err := os.Lstat(gitDir)
	switch {
	case err != nil || info.Mode()&os.ModeSymlink != 0:
		return fmt.Errorf("--fresh clones a git repository, and %s is not the top of one; run it there, add --repo, or leave out --fresh", s.Project)
	case s.ReadOnly:
		return errors.New("--fresh adds a branch, which --read-only forbids; leave out --read-only, as --fresh does not touch the working tree")
	case pathrule.Covers(s.Project, s.Hide, ".git") && !pathrule.Covers(s.Project, s.Show, ".git"), pathrule.Covers(s.Project, s.GuestOnly, ".git"):
		return errors.New("--fresh clones .git, which hide or guest-only keeps from the sandbox; leave out one or the other")
	case info.IsDir(): // a linked worktree's is shared anyway
		s.Shares = append(slices.Clone(s.Shares), settings.Share{Path: gitDir})
	}
	return nil
}

// The scripts get the project, the clone and the branch as $1 to $3.
const (
	// The hook sends each commit at once, so that a machine that dies loses none.
	// LFS keeps its objects in the project, since a push to a folder does not carry them.
	cloneScript = `
head=$(git -C "$1" rev-parse --quiet --verify HEAD) || { echo "the repository has no commit yet"; exit 1; }
if git -C "$1" show-ref --quiet "refs/heads/$3"; then echo "the branch $3 exists; choose another --name"; exit 1; fi
git clone --quiet --shared --no-checkout --template= --origin origin "$1" "$2"
lfs=$(cd "$1" && git config lfs.storage || echo lfs)
case $lfs in /*) ;; *) lfs=$(cd "$1" && cd "$(git rev-parse --git-common-dir)" && pwd)/$lfs ;; esac
cd "$2"
git config lfs.storage "$lfs"
git config core.hooksPath "$2/.git/hooks"
git checkout --quiet -B "$3" "$head"
git config user.name >/dev/null || git config user.name jetable
git config user.email >/dev/null || git config user.email jetable@localhost
git config remote.origin.push "+HEAD:refs/heads/$3"
git config remote.origin.receivepack "git -c core.hooksPath=/dev/null -c receive.autogc=false receive-pack"
mkdir -p .git/hooks
printf '#!/bin/sh\ngit push --quiet --no-verify origin || :\n' >.git/hooks/post-commit
chmod +x .git/hooks/post-commit
git push --quiet origin`

	bringBackScript = `
cd "$2"
rm -f .git/index.lock
git add --all
git diff --cached --quiet || git -c core.hooksPath=/dev/null commit --quiet --message "Save what the job left uncommitted"
git push --quiet --no-verify origin`
)

func (j *Job) clone(ctx context.Context) error {
	_, clone := j.checkouts()
	j.workdir = path.Join(clone, j.settings.Subfolder)
	return j.git(ctx, "clone the repository", cloneScript)
}

// checkouts returns the guest's paths of the project and of its clone.
func (j *Job) checkouts() (project, clone string) {
	project = path.Clean(strings.TrimSuffix(j.sandbox.Record().Workdir, j.settings.Subfolder))
	return project, path.Join(wire.Home, "fresh", path.Base(project))
}

func (j *Job) bringBack(ctx context.Context) error {
	return j.git(ctx, "bring the commits back", bringBackScript)
}

func (j *Job) git(ctx context.Context, what, script string) error {
	var output tail
	project, clone := j.checkouts()
	status, err := sandbox.Run(ctx, j.sandbox, sandbox.Command{
		Exec:   wire.Exec{Args: []string{"/bin/sh", "-ec", script, "fresh", project, clone, j.Branch}, Chore: true},
		Stdout: &output, Stderr: &output,
	})
	if err == nil && status != 0 {
		err = errors.New(output.lastLines(5))
	}
	if err != nil {
		return fmt.Errorf("cannot %s: %w", what, err)
	}
	return nil
}
