package hostpath

import (
	"os"
	"path/filepath"
	"testing"
)

func TestASiblingWithALongerNameIsOutside(t *testing.T) {
	for _, c := range []struct {
		dir, path string
		inside    bool
	}{{"/a", "/a", true}, {"/a", "/a/b", true}, {"/", "/a", true}, {"/a/", "/a/b", true}, {"/a", "/ab", false}, {"/a/b", "/a", false}} {
		if _, under := Under(c.dir, c.path); under != c.inside || Within(c.dir, c.path) != c.inside {
			t.Errorf("%+v", c)
		}
	}
}

func TestLinksAreFollowed(t *testing.T) {
	dir := Resolved(t.TempDir())
	for link, target := range map[string]string{"here": dir, "broken": "nothing"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
	if got, err := Real("here"); got != dir || err != nil || Resolved("here") != dir || !IsFolder("here") || !Exists("here") {
		t.Error("a link to a folder:", got, err)
	}
	if _, err := Real("broken"); err == nil || Resolved("broken") != "broken" || IsFolder("broken") || Exists("broken") {
		t.Error("a broken link leads somewhere")
	}
}
