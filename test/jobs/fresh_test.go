//go:build linux

package jobs

import (
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

func TestFreshJobsBringBackBranchesAndTouchNothingElse(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Host("git init -q; echo committed >file; git add .; git commit -qm start; echo dirty >file; echo staged >new; git add new; git worktree add -q --detach ../linked")
	const state = "git status --short; git rev-parse HEAD; cat file .git/config; ls .git/hooks"
	before := b.Host(state)
	outside := t.TempDir()
	for name, text := range map[string]string{
		"one": "$ cp file seen; git add .; git commit -qm mine; echo left >report.md; echo x >" + b.Project + "/file; test -e report.md",
		"two": "---\nsilence: 12s\n---\n$ echo half >partial; sleep 600",
	} {
		b.Write(filepath.Join(outside, name+".md"), text)
	}
	b.Must("job", "-d", "--fresh", "--name", "one", filepath.Join(outside, "one.md"))
	b.Must("job", "-d", "--fresh", "--name", "two", "--project", "../linked", filepath.Join(outside, "two.md"))
	box.Holds(t, b.Must("logs", "-f", "one"), "done after", "jetable/one")
	box.Holds(t, b.Must("logs", "-f", "two"), "silent after")

	got := b.Host("git fsck --no-progress; git log --format=%s jetable/one; git show jetable/one:seen jetable/one:report.md jetable/two:partial")
	if want := "Save what the job left uncommitted\nmine\nstart\ncommitted\nleft\nhalf"; got != want {
		t.Errorf("the branches hold %q", got)
	}
	if after := b.Host(state); after != before {
		t.Errorf("the repository went from\n%s\nto\n%s", before, after)
	}
}

func TestJobsInASubfolderOfTheRepository(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Host("git init -q; mkdir sub; touch sub/file; git add .; git commit -qm start")
	b.Project += "/sub"
	for _, flag := range []string{"--fresh", "--fresh=false"} {
		b.Write("instructions.md", "$ git rev-parse --show-prefix >report.md")
		b.Must("job", "-d", "--repo", flag, "--name", "one")
		box.Holds(t, b.Must("logs", "-f", "one"), "done after")
	}
	if got := b.Host("git show jetable/one:sub/report.md; cat report.md; ls .."); got != "sub/\nsub/\nsub" {
		t.Error(got)
	}
}

func TestAFreshJobKeepsItsLFSObjectsWhateverTheUsersSettings(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.Host(`git init -q; git lfs install; git lfs track '*.bin'; echo old >a.bin; git add .; git commit -qm start
		git config --global clone.defaultRemoteName upstream; git config --global core.hooksPath /dev/null`)
	b.Write("../job.md", "$ sed s/old/new/ a.bin >b.bin; git add .; git commit -qm mine; git -C "+b.Project+" log -1 --format=%s jetable/one >report.md")
	b.Must("job", "-d", "--fresh", "--name", "one", "../job.md")
	box.Holds(t, b.Must("logs", "-f", "one"), "done after")
	if got := b.Host("git switch -q jetable/one; cat b.bin report.md; git lfs ls-files -n"); got != "new\nmine\na.bin\nb.bin" {
		t.Error(got)
	}
}
