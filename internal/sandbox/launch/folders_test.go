package launch

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jetable/jetable/internal/settings/pathrule"
	"github.com/jetable/jetable/internal/share"
)

func TestAFolderInsideTheProjectHidesWhatTheProjectHides(t *testing.T) {
	project := t.TempDir()
	inner := filepath.Join(project, "lib/vendor")
	if err := os.MkdirAll(inner, 0o755); err != nil {
		t.Fatal(err)
	}
	hide := []string{"*.pem", "lib/vendor/key", "/l*/**/token", project + "/lib/vendor/a/b", "docs/draft"}
	folders := nest(nil, share.Folder{Host: project, Hide: hide})
	for _, readOnly := range []bool{false, true, true} { // only the first that is read-only adds anything
		folders = nest(folders, share.Folder{Host: inner, ReadOnly: readOnly, Hide: hide})
	}
	if want := append(hide, "/key", "/**/token", "/a/b"); len(folders) != 2 || !slices.Equal(folders[1].Hide, want) {
		t.Errorf("got %+v", folders)
	}
}

func TestAWritableGitDirectoryKeepsTheProjectsRules(t *testing.T) {
	project := t.TempDir()
	git := filepath.Join(project, ".git")
	if err := os.Mkdir(git, 0o755); err != nil {
		t.Fatal(err)
	}
	for glob, want := range map[string]bool{
		".git": true, "/.GIT/": true, ".*": true, ".git/**": true, "./.git/refs": true, "**/.git/refs": true, "src": false, ".git/logs": false,
	} {
		globs := []string{glob}
		inner := nest([]share.Folder{{Host: project, ReadOnly: true}}, share.Folder{Host: git, Hide: globs, Hold: globs})[1]
		if pathrule.Covers(git, inner.Hide, "refs/heads/main") != want || pathrule.Covers(git, inner.Hold, "refs/heads/main") != want {
			t.Errorf("%s: got %+v", glob, inner)
		}
	}
}
