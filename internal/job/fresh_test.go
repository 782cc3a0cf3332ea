package job

import (
	"testing"

	"github.com/jetable/jetable/internal/settings"
)

func TestFreshDoesNotShareAHiddenRepository(t *testing.T) {
	project := t.TempDir()
	write(t, project+"/.git/HEAD", "")
	fails(t, shareGit(&settings.Settings{Project: project, Hide: []string{".g*"}}), "keeps from the sandbox")
	fails(t, shareGit(&settings.Settings{Project: project, GuestOnly: []string{".git"}}), "keeps from the sandbox")
	if s := (settings.Settings{Project: project, Hide: []string{".*"}, Show: []string{".git"}}); shareGit(&s) != nil || len(s.Shares) != 1 {
		t.Errorf("shown again, it has the shares %v", s.Shares)
	}
}
