//go:build linux

package on

import (
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestAServersCommitsArriveAsABranch(t *testing.T) {
	for _, tidy := range []string{"true", "git gc -q --prune=now"} {
		w := newWorld(t, settings.Process)
		w.Host("git init -qb main; echo 1 > first; git add .; git commit -qm first;" + tidy)
		w.sh("echo theirs > theirs; git add .; git commit -qm theirs;"+tidy, "--name", "try")
		w.Host("echo mine > mine; git add .; git commit -qm mine")
		box.Holds(t, w.ends(0, "apply", "--force").Stderr, "`git merge jetable/try`")
		box.Equal(t, w.Host("git fsck --no-dangling; git log --format=%s; git merge -q --no-edit jetable/try; cat mine theirs; git status -s"), "mine\nfirst\nmine\ntheirs")
	}
}
