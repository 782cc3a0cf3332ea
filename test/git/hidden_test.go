//go:build linux

package git

import (
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// trackedSecrets commits hidden files, has a branch change them and another delete them, and then edits the host's copies.
const trackedSecrets = `git init -q; mkdir -p app keys/deep; printf 'A=1\n\n\n\nZ=1\n' > .env.production; echo B=1 > app/.env; echo k1 > keys/deep/id
	echo 1 > code; echo '.env.crlf eol=crlf' > .gitattributes; printf 'C=1\r\n' > .env.crlf; git add .; git commit -qm first
	git switch -qc other; sed -i s/A=1/A=2/ .env.production; echo k2 > keys/deep/id; git commit -qam other
	git switch -qc without main; git rm -qr .env.production app keys; git commit -qm without; git switch -q main; git gc -q
	sed -i s/Z=1/Z=SECRET/ .env.production; chmod 600 .env.production; echo SECRET | tee -a app/.env keys/deep/id > keys/untracked`

const hostCopies = "stat -c '%n %i %a %y' .env.production app/.env keys/deep/id keys/untracked; cat .env.production app/.env keys/deep/id"

func TestTrackedHiddenFiles(t *testing.T) {
	b := newBox(t)
	b.Host(trackedSecrets)
	before, status := b.Host(hostCopies), b.Host("git status --porcelain")
	sandbox := b.Start("--offline", "--hide", "keys/")

	for _, step := range [][2]string{
		{"git status --porcelain; cat app/.env keys/deep/id; ls keys", "B=1\nk1\ndeep"},
		{"echo 2 >> code; git stash -q; git stash pop -q; git status --porcelain; git reset -q --hard; git status --porcelain", " M code"},
		{"echo 3 >> code; git commit -qam second; git show --format= --name-only", "code"},
		{"echo mine >> app/.env; git stash -q; cat app/.env; git stash pop -q; git status --porcelain; git checkout -q .", "B=1\n M app/.env"},
		{"git switch -q other; git status --porcelain; head -qn1 .env.production keys/deep/id; git switch -q main", "A=2\nk2"},
		{"git switch -q without; git status --porcelain; ls -A | grep -c 'app\\|keys\\|production' || git switch -q main", "0"},
		{"git rm -q --cached app/.env; git status --porcelain -uall; git reset -q; git clean -qfdx; git status --porcelain", "D  app/.env\n?? app/.env"},
		{"git mv app moved; cat moved/.env; git reset -q --hard; git status --porcelain", "B=1"},
		// An index that names a file proves nothing about the host's.
		{"git update-index --add --cacheinfo 100644,$(git rev-parse :code),keys/untracked; cat keys/untracked; git reset -q --hard", "1\n3"},
		{"grep -r SECRET . || git status --porcelain", ""},
	} {
		box.Equal(t, sandbox.Must(step[0]), step[1])
		box.Equal(t, b.Host(hostCopies), before)
	}
	box.Equal(t, b.Host("git status --porcelain"), status)
	if result := sandbox.Stop(); !strings.Contains(result.Stderr, "hid ") {
		t.Errorf("no word of the hidden files: %v", result)
	}
}

func TestAHiddenFileThatGoesAndComesBackIsNotHeld(t *testing.T) {
	b := newBox(t)
	b.Host(trackedSecrets)
	result := b.Run("run", "--offline", "--hide", "keys/", "--", "bash", "-ec", "git switch -q other; git switch -q without; git switch -q main; git reset --hard")
	if result.Status != 0 || strings.Contains(result.Stderr, "apply") {
		t.Errorf("%v", result)
	}
}

func TestAMergeIntoAHiddenFileWaitsForApply(t *testing.T) {
	b := newBox(t)
	b.Host(trackedSecrets)
	before := b.Host(hostCopies)
	result := b.Run("run", "--offline", "--", "bash", "-ec", "git checkout -q other -- .env.production; git commit -qm take; git status --porcelain .env.production")
	box.Equal(t, result.Stdout+b.Host(hostCopies), before)
	box.Holds(t, result.Stderr, ".env.production", "jetable apply")
	b.Must("apply")
	box.Equal(t, b.Host("stat -c %a .env.production; grep . .env.production"), "600\nA=2\nZ=SECRET")
}

func TestStandInsFollowTheUsersIndex(t *testing.T) {
	b := newBox(t)
	b.Write(".env", "A=1\n")
	sandbox := b.Start("--offline")
	sandbox.Must("test ! -e .env")
	for _, step := range [][2]string{
		{"git init -q; git add .env; git commit -qm first", "A=1"},
		{"echo A=2 > .env; git commit -qam second; echo SECRET >> .env", "A=2"},
		{"git rm -q --cached .env; git commit -qm third", "none"},
	} {
		b.Host(step[0])
		box.Await(t, "the guest to see "+step[1], func() bool {
			return sandbox.Sh("git status --porcelain; cat .env || echo none").Stdout == step[1]+"\n"
		})
	}
}
