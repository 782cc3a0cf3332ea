//go:build linux

package on

import (
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
)

func TestTheUsersGitSetUpAndTheWholeRepositoryGoToTheServer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, settings.Process)
	w.Host("git init -q; mkdir -p sub ~/.config/git; echo scratch >~/.config/git/ignore; touch sub/scratch sub/file")
	w.Project += "/sub"
	if r := w.sh("true"); !strings.Contains(r.Stderr, "--repo shares all of it") {
		t.Error(r)
	}
	if r := w.sh("pwd; git config user.name; git add -An", "--repo"); r.Stdout != w.Project+"\nTest\nadd 'sub/file'\n" {
		t.Error(r)
	}
}
