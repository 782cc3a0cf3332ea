package nofollow_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/test/fixture/tree"
)

func TestNothingLeadsThroughASymlink(t *testing.T) {
	dir := t.TempDir()
	tree.Write(t, dir, map[string]string{
		"out/f": "outside", "in/real/f": "inside", "in/f": "mine",
		"in/up": "-> ../out", "in/near": "-> real", "in/real/abs": "-> " + filepath.Join(dir, "out"), "in/last": "-> ../out/f",
	})
	before := tree.Take(t, dir)
	f, err := nofollow.Open(filepath.Join(dir, "in"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for _, name := range []string{"up/f", "near/f", "real/abs/f", "../out/f", "real/../../out/f", filepath.Join(dir, "out/f"), "f\x00", ""} {
		_, openErr := f.OpenFile(name, os.O_WRONLY|os.O_TRUNC)
		for i, err := range []error{
			openErr, f.Remove(name, false), f.Chmod(name, 0), f.SetModTime(name, time.Now()), f.Rename("f", name), f.Rename(name, "g"),
			f.Link(name, "g"), f.LinkOut(name, filepath.Join(dir, "g")), f.Make(name+"/new", nofollow.Info{Mode: fs.ModeDir}),
		} {
			if err == nil {
				t.Errorf("operation %d on %q succeeded", i, name)
			}
		}
		if info, _ := f.Lstat(name); info.Exists {
			t.Errorf("%q exists", name)
		}
	}
	if _, err := f.OpenFile("last", os.O_WRONLY|os.O_TRUNC); err == nil || f.Chmod("last", 0) == nil {
		t.Error("a symlink at the end was followed")
	}
	tree.Take(t, dir).Expect(t, before)
}

func TestCopyAndHoldsWithHoles(t *testing.T) {
	dir := t.TempDir()
	from, err := os.Create(filepath.Join(dir, "from"))
	if err != nil {
		t.Fatal(err)
	}
	defer from.Close()
	_, _ = from.WriteAt([]byte("start"), 0)
	_, _ = from.WriteAt([]byte("middle"), 1<<33+5)
	_ = from.Truncate(1 << 35)
	if err := nofollow.CopyOut(filepath.Join(dir, "to"), from); err != nil {
		t.Fatal(err)
	}
	f, _ := nofollow.Open(dir)
	defer f.Close()
	original := func() (*os.File, error) { return os.Open(from.Name()) }
	if info, _ := f.Lstat("to"); info.Size != 1<<35 || info.DiskSize > 1<<20 || !f.Holds("to", original) {
		t.Errorf("the copy is %+v", info)
	}
	_, _ = from.WriteAt([]byte("!"), 1<<34)
	if f.Holds("to", original) {
		t.Error("a byte in a hole was missed")
	}
}
