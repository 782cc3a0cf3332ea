//go:build linux

package layer

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/layers"
)

func TestLayersStack(t *testing.T) {
	root := t.TempDir()
	put := func(whiteouts bool, entries ...layers.Entry) {
		t.Helper()
		for i := range entries {
			entries[i].Uid, entries[i].Gid = os.Getuid(), os.Getgid()
		}
		if err := apply(root, bytes.NewReader(layers.Tar(entries...)), whiteouts); err != nil {
			t.Fatal(err)
		}
	}
	put(true, layers.File("a/old", "1"), layers.File("a/b/old", "1"), layers.File("gone/x", "1"), layers.File("one", "1"), layers.Link("two", "one"), layers.File("turns", "1"))
	put(true, layers.File("a/b/new", "2"), layers.File("a/.wh..wh..opq", ""), layers.File(".wh.gone", ""), layers.File("one", "2"), layers.Dir("turns"), layers.File("turns/x", "2"))
	put(false, layers.File(".wh.one", "3"), layers.File("../../out", "3"))
	var got []string
	_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		if content, err := os.ReadFile(path); err == nil {
			got = append(got, strings.TrimPrefix(path, root)+"="+string(content))
		}
		return nil
	})
	if got := strings.Join(got, " "); got != "/.wh.one=3 /a/b/new=2 /one=2 /out=3 /turns/x=2 /two=1" {
		t.Error(got)
	}
}
