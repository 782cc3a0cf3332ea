package tarfile

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jetable/jetable/test/fixture/layers"
	"github.com/jetable/jetable/test/fixture/tree"
)

func all(*tar.Header) (bool, error) { return true, nil }

func sh(t *testing.T, script string) []byte {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, output)
	}
	return output
}

func TestAFolderComesBackWithoutItsPrivileges(t *testing.T) {
	t.Chdir(t.TempDir())
	defer syscall.Umask(syscall.Umask(0o077))
	sh(t, `mkdir -p in/tmp exact masked gnu; cd in; echo text >run; chmod 6755 run; chmod 1777 tmp; touch -d @1000000000.9 run
		ln -s /etc link; : >empty; echo x >"$(printf 'caf\351')"; echo x | dd of=holes bs=1 seek=5M status=none; truncate -s 9M holes; mkfifo pipe`)
	var archive bytes.Buffer
	if err := errors.Join(
		PackDir(&archive, "in"), os.WriteFile("tar", archive.Bytes(), 0o600),
		UnpackDir(t.Context(), bytes.NewReader(archive.Bytes()), "exact", Options{Filter: all, ExactModes: true}),
		UnpackDir(t.Context(), &archive, "masked", Options{Filter: all}),
	); err != nil {
		t.Fatal(err)
	}
	got := sh(t, `rm in/pipe; tar -C gnu -xf tar; for out in exact masked gnu; do diff -r --no-dereference in $out; done
		test $(du -k exact/holes | cut -f1) -lt 1024; echo $(stat -c %a exact/run exact/tmp masked/run masked/tmp) $(stat -c %Y exact/run)`)
	if string(got) != "755 1777 700 700 1000000000\n" {
		t.Errorf("%s", got)
	}
}

func TestHardLinksAndSparseFilesOfGNUTar(t *testing.T) {
	t.Chdir(t.TempDir())
	archive := sh(t, "mkdir in linked copied; cd in; echo text >a; ln a b; truncate -s 3M holes; tar -cS a b holes")
	for dir, copies := range map[string]bool{"linked": false, "copied": true} {
		if err := UnpackDir(t.Context(), bytes.NewReader(archive), dir, Options{Filter: all, CopyLinks: copies}); err != nil {
			t.Fatal(err)
		}
	}
	sh(t, "diff -r in linked; diff -r in copied; test linked/a -ef linked/b; test ! copied/a -ef copied/b")
	for limit, want := range map[int64]error{3<<20 + 9: ErrTooLarge, 3<<20 + 10: nil} {
		if err := UnpackDir(t.Context(), bytes.NewReader(archive), t.TempDir(), Options{Filter: all, CopyLinks: true, MaxBytes: limit}); !errors.Is(err, want) {
			t.Errorf("with room for %d bytes: %v", limit, err)
		}
	}
}

func TestAnEndlessHoleCanBeInterrupted(t *testing.T) {
	t.Chdir(t.TempDir())
	archive := sh(t, "truncate -s 8T holes; tar -cS holes")
	ctx, cancel := context.WithCancel(t.Context())
	err := UnpackDir(ctx, bytes.NewReader(archive), t.TempDir(), Options{Filter: func(*tar.Header) (bool, error) {
		cancel()
		return true, nil
	}})
	if !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

// hostile are archives for a folder that already holds "old", by the error that each must give.
var hostile = map[string][]layers.Entry{
	`"../new" escapes`:  {layers.File("a/../../new", "x")},
	`"/new" escapes`:    {layers.File("/new", "x")},
	`"../key" escapes`:  {layers.Link("a", "../key")},
	"up/new":            {layers.Symlink("up", ".."), layers.File("up/new", "x")},
	"here/new":          {layers.Symlink("here", "."), layers.File("here/new", "x")},
	"up/key":            {layers.Symlink("up", ".."), layers.Link("a", "up/key")},
	"a: file exists":    {layers.Symlink("a", "../key"), layers.File("a", "x")},
	"old: file exists":  {layers.File("old", "x")},
	"but not that file": {layers.Link("a", "old")},
	"too large":         {layers.File("a", strings.Repeat("x", 3000)), layers.File("b", strings.Repeat("x", 3000))},
}

// unpackBesideKey fails the test if anything changed that was there, or anything made has a privilege.
func unpackBesideKey(t *testing.T, archive []byte, o Options) error {
	parent := t.TempDir()
	dir := filepath.Join(parent, "inside")
	tree.Write(t, parent, map[string]string{"key": "mine", "inside/old": "mine"})
	o.Filter, o.MaxBytes = all, 4096
	err := UnpackDir(t.Context(), bytes.NewReader(archive), dir, o)
	if entries, _ := os.ReadDir(parent); len(entries) != 2 {
		t.Errorf("it wrote outside: %v", entries)
	}
	for _, name := range []string{parent + "/key", dir + "/old"} {
		var stat syscall.Stat_t
		if text, _ := os.ReadFile(name); string(text) != "mine" || syscall.Lstat(name, &stat) != nil || stat.Nlink != 1 {
			t.Errorf("%s holds %q, and has %d names", name, text, stat.Nlink)
		}
	}
	_ = filepath.WalkDir(dir, func(name string, _ fs.DirEntry, _ error) error {
		if info, err := os.Lstat(name); err == nil && info.Mode()&^(fs.ModePerm|fs.ModeDir|fs.ModeSymlink|fs.ModeSticky) != 0 {
			t.Errorf("%s is %v", name, info.Mode())
		}
		return nil
	})
	return err
}

func TestHostileArchivesAreRefused(t *testing.T) {
	for want, entries := range hostile {
		for _, copies := range []bool{false, true} {
			if err := unpackBesideKey(t, layers.Tar(entries...), Options{CopyLinks: copies}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("want %s, got %v", want, err)
			}
		}
	}
}

func FuzzUnpack(f *testing.F) {
	for _, entries := range hostile {
		f.Add(layers.Tar(entries...), false, false)
	}
	f.Add(layers.Tar(
		layers.Entry{Header: tar.Header{Typeflag: tar.TypeDir, Name: "d", Mode: 0o7000}},
		layers.Entry{Header: tar.Header{Typeflag: tar.TypeReg, Name: "d/sudo", Mode: 0o6755}},
		layers.Entry{Header: tar.Header{Typeflag: tar.TypeBlock, Name: "disk", Devmajor: 8}}, layers.Link("again", "d/sudo"),
	), true, true)
	f.Fuzz(func(t *testing.T, archive []byte, exact, copies bool) {
		_ = unpackBesideKey(t, archive, Options{ExactModes: exact, CopyLinks: copies})
	})
}
