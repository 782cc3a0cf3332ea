package gitfile_test

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/jetable/jetable/internal/host/gitfile"
)

func TestAGraphAgreesWithGit(t *testing.T) {
	const history = files + `git config user.name T; git config user.email t@example.test; git tag first
		git switch -qc left; echo left >> dir/file1; git commit -qam left; git switch -qc right first; git rm -qr dir; git commit -qm right
		git switch -qc both left; git merge -q -s ours right -m both;`
	for _, script := range []string{history, history + "git gc -q", "format=--object-format=sha256;" + history + "git gc -q"} {
		dir := t.TempDir()
		shell(t, dir, script)
		graph := gitfile.NewGraph(os.DirFS(dir + "/.git/objects"))
		commits := strings.Fields(shell(t, dir, "git rev-parse first left right both"))
		for _, tip := range commits {
			ancestors := shell(t, dir, "git rev-list "+tip)
			for _, other := range commits {
				if got := graph.Contains(tip, other); got != strings.Contains(ancestors, other) {
					t.Errorf("%s contains %s: %v", tip, other, got)
				}
			}
			for _, path := range []string{"dir", "dir/file1", "link", "link/file1", "none"} {
				want := strings.TrimLeft(strings.TrimSpace(shell(t, dir, "git ls-tree --format='%(objectmode) %(objectname)' "+tip+" "+path)), "0")
				if got, err := graph.Entry(tip, path); got != want || err != nil {
					t.Errorf("%s has %q at %s, want %q: %v", tip, got, path, want, err)
				}
			}
		}
	}
}

func FuzzGraph(f *testing.F) {
	f.Add("tree "+two+"\nparent "+one+"\ncommitter T <t> 5 +0000\n\n", "40000 a\x00"+strings.Repeat("\x22", gitfile.SHA1))
	f.Fuzz(func(t *testing.T, commit, tree string) {
		objects := fstest.MapFS{}
		for name, object := range map[string][2]string{one: {"commit", commit}, two: {"tree", tree}} {
			var file bytes.Buffer
			w := zlib.NewWriter(&file)
			_, _ = fmt.Fprintf(w, "%s %d\x00%s", object[0], len(object[1]), object[1])
			_ = w.Close()
			objects[name[:2]+"/"+name[2:]] = &fstest.MapFile{Data: file.Bytes()}
		}
		graph := gitfile.NewGraph(objects)
		if _, _ = graph.Entry(one, "a/a/b"); graph.Contains(one, two) && !strings.Contains(commit, "parent "+two) {
			t.Error("it has a parent that it does not name")
		}
	})
}
