package rootfs

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/jetable/jetable/internal/image/ext4"
	"github.com/jetable/jetable/test/fixture/layers"
)

func newTree(t testing.TB) (*Tree, string) {
	t.Helper()
	f, err := os.Create(filepath.Join(t.TempDir(), "disk"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return New(f), f.Name()
}

func apply(t *testing.T, tree *Tree, entries ...layers.Entry) {
	t.Helper()
	if err := tree.Apply(bytes.NewReader(layers.Tar(entries...))); err != nil {
		t.Fatal(err)
	}
}

func e2fsprogs(t testing.TB, args ...string) string {
	t.Helper()
	output, err := exec.Command("sh", append([]string{"-c", `PATH=$PATH:/usr/sbin:/sbin; exec "$@"`, "sh"}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", args, err, output)
	}
	return string(output)
}

// finish has e2fsck judge the disk.
func finish(t testing.TB, tree *Tree, disk string) {
	t.Helper()
	if _, err := tree.Finish(); err != nil {
		t.Fatal(err)
	}
	if output := e2fsprogs(t, "e2fsck", "-fn", disk); strings.Contains(output, "? no") {
		t.Fatal(output)
	}
}

func text(tree *Tree, name string) string { return string(bytes.Join(tree.Read(name), []byte(","))) }

func TestLayersStack(t *testing.T) {
	tree, disk := newTree(t)
	apply(t, tree,
		layers.File("gone/a", "a"), layers.File("opaque/old", "old"), layers.File("opaque/deep/old", "old"),
		layers.File("usr/lib/x", "x"), layers.Symlink("lib", "/usr/lib"), layers.File("first", "1"), layers.Link("second", "first"),
		layers.File("was-folder/a", "a"), layers.File("was-file", "f"), layers.File("again", "old"))
	apply(t, tree,
		layers.File(".wh.gone", ""), layers.File("opaque/deep/new", "new"), layers.File("opaque/.wh..wh..opq", ""),
		layers.File("lib/y", "y"), layers.File("first", "2"), layers.File("was-folder", "f"), layers.Dir("was-file"),
		layers.File("was-file/a", "a"), layers.File("again", "new"), layers.File(".wh.again", ""), layers.Dir("usr"))
	for name, want := range map[string]string{
		"gone": "", "opaque": "", "opaque/deep": "new", "usr/lib": "x,y", "first": "2", "second": "1",
		"was-folder": "f", "was-file/a": "a", "again": "new",
	} {
		if got := text(tree, name); got != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
	finish(t, tree, disk)
}

func TestATreeReadsAsAFileSystem(t *testing.T) {
	tree, _ := newTree(t)
	apply(t, tree, layers.File("usr/lib/a", "text"), layers.File("usr/lib/b", ""), layers.Link("usr/c", "usr/lib/a"), layers.File("dev/null", ""))
	tree.Empty("/dev")
	if err := fstest.TestFS(tree, "usr/lib/a", "usr/lib/b", "usr/c", "dev"); err != nil || tree.Exists("dev/null") {
		t.Error(err)
	}
	apply(t, tree, layers.Symlink("lib", "/usr/lib"))
	if got, err := fs.ReadFile(tree, "lib/a"); string(got) != "text" {
		t.Errorf("%q, %v", got, err)
	}
}

func TestTheDiskKeepsEveryKindOfFile(t *testing.T) {
	tree, disk := newTree(t)
	owned := layers.File("owned", "mine")
	owned.Uid, owned.Gid, owned.Mode = 100123, 70000, 0o4750
	owned.PAXRecords = map[string]string{
		"SCHILY.xattr.user.colour": "blue", "SCHILY.xattr.user.empty": "", "SCHILY.xattr.com.apple.provenance": "x",
		"SCHILY.xattr.system.posix_acl_access": "\x02\x00\x00\x00" + "\x01\x00\x07\x00\xff\xff\xff\xff" + "\x02\x00\x04\x00\x2a\x00\x00\x00" +
			"\x04\x00\x05\x00\xff\xff\xff\xff" + "\x10\x00\x05\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff",
	}
	entries := []layers.Entry{
		owned, layers.Symlink("long", strings.Repeat("x/", 100)), layers.Symlink("sixty", strings.Repeat("x", 60)), layers.File("empty", ""),
		{Header: tar.Header{Typeflag: tar.TypeChar, Name: "device", Devmajor: 10, Devminor: 300}},
		{Header: tar.Header{Typeflag: tar.TypeFifo, Name: "pipe"}},
	}
	for i := range 20000 { // more than one group has inodes for
		entries = append(entries, layers.File(fmt.Sprintf("many/%0*d", 1+i%40, i), ""))
	}
	apply(t, tree, entries...)
	// Past the first block of descriptors, and too long for the extents that an inode holds.
	const huge = 17 << 30
	holes, err := os.Open("/dev/zero")
	if err != nil {
		t.Fatal(err)
	}
	defer holes.Close()
	if err := tree.Add(&tar.Header{Typeflag: tar.TypeReg, Name: "huge", Size: huge}, holes); err != nil {
		t.Fatal(err)
	}
	apply(t, tree, layers.File("last", "the end"))
	finish(t, tree, disk)
	for command, wants := range map[string][]string{
		"stat owned": {"User: 100123", "Group: 70000", "04750", `user.colour (4) = "blue"`, "posix_acl_access"},
		"stat huge":  {fmt.Sprint("Size: ", huge)}, "stat device": {"10:300"}, "cat last": {"the end"}, "cat long": {"x/x/x/"},
	} {
		got := e2fsprogs(t, "debugfs", "-R", command, disk)
		for _, want := range wants {
			if !strings.Contains(got, want) {
				t.Errorf("%s lacks %q:\n%s", command, want, got)
			}
		}
	}
}

func TestAFileSpansGroups(t *testing.T) {
	tree, disk := newTree(t)
	const size = 130<<20 + 1
	content := func() io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), size) }
	if err := tree.Add(&tar.Header{Typeflag: tar.TypeReg, Name: "big", Size: size}, content()); err != nil {
		t.Fatal(err)
	}
	finish(t, tree, disk)
	if want, _ := io.ReadAll(content()); !strings.HasSuffix(e2fsprogs(t, "debugfs", "-R", "cat big", disk), string(want)) {
		t.Error("the content differs")
	}
}

func TestHostileNamesStayInTheTree(t *testing.T) {
	tree, disk := newTree(t)
	outside := t.TempDir()
	apply(t, tree,
		layers.File("../../../.."+outside+"/dots", "1"), layers.File(outside+"/absolute", "2"),
		layers.Symlink("link", outside), layers.File("link/through", "3"),
		layers.Symlink("up", "../../../.."), layers.File("up"+outside+"/up", "4"), layers.File(".wh...", ""), layers.File(".wh.", ""))
	if got := text(tree, outside); got != "2,1,3,4" {
		t.Error(got)
	}
	if left, _ := os.ReadDir(outside); len(left) > 0 {
		t.Error(left)
	}
	finish(t, tree, disk)
}

func TestImpossibleEntriesAreRefused(t *testing.T) {
	large := layers.File("x", "")
	large.PAXRecords = map[string]string{"SCHILY.xattr.user.x": strings.Repeat("x", 5000)}
	for want, entries := range map[string][]layers.Entry{
		"no file of the image": {layers.Link("passwd", "/etc/passwd")},
		"hard link":            {layers.Dir("a"), layers.Link("a/b", "a")},
		"loop":                 {layers.Symlink("a", "b"), layers.Symlink("b", "a"), layers.File("a/x", "")},
		"not a folder":         {layers.File("a", ""), layers.File("a/x", "")},
		"that name":            {layers.File(strings.Repeat("x", 256), "")},
		"too long":             {layers.File(strings.Repeat("x/", 3000)+"x", "")},
		"that target":          {layers.Symlink("a", "")},
		"4 KiB":                {large},
	} {
		tree, _ := newTree(t)
		if err := tree.Apply(bytes.NewReader(layers.Tar(entries...))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	tree, _ := newTree(t)
	if err := tree.Add(&tar.Header{Typeflag: tar.TypeReg, Name: "bomb", Size: ext4.MaxBytes + 1}, nil); !errors.Is(err, ext4.ErrTooLarge) {
		t.Error(err)
	}
}

// Whatever layers are accepted make a sound file system.
func FuzzLayers(f *testing.F) {
	f.Add(layers.Tar(layers.File("a/b", "x"), layers.Symlink("c", "a"), layers.Link("c/d", "a/b")), layers.Tar(layers.File("c/.wh.b", ""), layers.Dir("lost+found")))
	f.Fuzz(func(t *testing.T, lower, upper []byte) {
		tree, disk := newTree(t)
		if tree.Apply(bytes.NewReader(lower)) == nil && tree.Apply(bytes.NewReader(upper)) == nil {
			finish(t, tree, disk)
		}
	})
}
