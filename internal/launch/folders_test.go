package launch

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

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
