package preset

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/settings"
)

func TestAProjectsOfflineDoesNotWidenASecret(t *testing.T) {
	d, project := dirs.Dirs{Config: t.TempDir(), State: t.TempDir()}, t.TempDir()
	for path, text := range map[string]string{
		filepath.Join(d.Config, settings.UserFile):   "allow = ['GET a.test', 'GET b.test', '@github-read']\nsecret = ['A@a.test', 'B@api.github.com']",
		filepath.Join(project, settings.ProjectFile): "offline = true",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s, err := settings.Load(d, project, nil)
	if err != nil {
		t.Fatal(err)
	}
	if r, err := Network(s, Packages{}, nil, nil); err != nil || !slices.Equal(r.Allow, []string{"GET a.test", "GET api.github.com"}) {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestAnImagesMirrorIsUnfamiliarUnlessTheHostUsesIt(t *testing.T) {
	p := Packages{Rules: map[string][]string{"npm": {"js.corp.test"}}}
	p.allow("apt", "http://APT.corp.test/debian", "https://js.corp.test/apt", "http://Wiki.corp.test/")
	if got := p.Unfamiliar([]string{"https://apt.corp.test/other"}); !slices.Equal(got, []string{"wiki.corp.test"}) {
		t.Errorf("got %q", got)
	}
}
