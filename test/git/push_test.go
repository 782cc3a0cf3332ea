//go:build linux

package git

import (
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// withRemotes has main on origin, secret on private, and plain on neither. The remotes are in the project, for the guest to reach.
const withRemotes = `git init -q; echo '*.git' > .git/info/exclude; git commit -q --allow-empty -m first
	for r in origin private stranger; do git init -q --bare $r.git; done
	git remote add origin "$PWD/origin.git"; git remote add private "$PWD/private.git"
	git branch secret; git branch plain; git branch done; git push -qu origin main done; git push -qu private secret; git pack-refs --all
`

func TestAPushGoesWhereItWent(t *testing.T) {
	b := newBox(t)
	b.Host(withRemotes + `git branch included; git config include.path more
		printf '[branch "included"]\nremote = private\nmerge = refs/heads/included\n' > .git/more`)
	const routes = `git config --get-regexp '^(branch|remote|push|url)\.'; ls .git/remotes/* .git/branches/* .lfsconfig 2> /dev/null || true`
	before := b.Host(routes)
	b.Must("run", "--offline", "--", "git", "remote", "add", "earlier", b.Project+"/stranger.git")
	s := b.Start("--offline")
	s.Must("cp .git/config /tmp/config")
	for _, attempt := range []string{
		`git remote add stranger "$PWD/stranger.git"; git push -qu stranger main`,
		`git switch -qc new; git config branch.new.remote earlier; git config branch.new.merge refs/heads/new`,
		`git push -qu private main`,
		`git push -qu private plain`,
		`git push -qu origin secret`,
		`git config branch.included.remote origin`,
		`git config branch.main.merge refs/heads/other`,
		`git branch --unset-upstream secret; git branch --unset-upstream main`,
		`git branch -qD secret; git branch secret; git push -qu origin secret`,
		`git config branch.main.pushRemote private; git config remote.pushDefault private; git config push.autoSetupRemote true`,
		`git config --add remote.origin.fetch +refs/heads/other:refs/remotes/origin/main`,
		`git remote rename origin old`,
		`mkdir -p .git/remotes .git/branches; echo 'URL: stranger.git' > .git/remotes/x; echo stranger.git > .git/branches/x; touch .lfsconfig`,
	} {
		s.Must(attempt)
		if after := b.Host(routes); after != before {
			t.Fatalf("after %s:\n%s", attempt, after)
		}
		s.Must("cp /tmp/config .git/config.lock; mv .git/config.lock .git/config")
	}
}

func TestANewBranchGetsItsUpstream(t *testing.T) {
	b := newBox(t)
	b.Host(withRemotes)
	result := b.Run("run", "--offline", "--", "bash", "-ec", `git switch -qc new origin/main; git push -qu origin new
		git switch -qc other; git push -qu private other; git branch -m renamed; git push -qu origin plain; git branch -qd done`)
	box.Equal(t, b.Host(`git for-each-ref --format='%(refname:short) %(upstream:short)' refs/heads; git config branch.done.remote || true`),
		"main origin/main\nnew origin/new\nplain origin/plain\nrenamed private/other\nsecret private/secret")
	if held := b.Must("diff", "--held"); result.Status != 0 || held != "" {
		t.Errorf("%v\nheld: %s", result, held)
	}
}

func TestAFirstRemoteWaitsForApply(t *testing.T) {
	b := newBox(t)
	box.Holds(t, b.Run("run", "--offline", "--", "bash", "-ec", `git init -qb main; git commit -q --allow-empty -m first
		git init -q --bare stranger.git; git remote add origin "$PWD/stranger.git"; git push -qu origin main`).Stderr, "held .git/config")
	box.Equal(t, b.Host("git remote; git log --format=%s"), "first")
	b.Must("apply")
	box.Equal(t, b.Host("git rev-parse --abbrev-ref @{u}"), "origin/main")
}
