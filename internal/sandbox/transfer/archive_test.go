package transfer

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func archiveOf(headers ...tar.Header) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, header := range append([]tar.Header{{Name: "./top", Typeflag: tar.TypeDir, Mode: 0o755}}, headers...) {
		_ = w.WriteHeader(&header)
	}
	_ = w.Close()
	return out.Bytes()
}

// Whatever the guest sends, only the name that was asked for changes, and nothing in it is setuid or a device.
func FuzzUnpack(f *testing.F) {
	file := func(name string) tar.Header { return tar.Header{Name: name, Typeflag: tar.TypeReg, Mode: 0o4755} }
	link := func(kind byte, target string) tar.Header {
		return tar.Header{Name: "top/link", Typeflag: kind, Linkname: target}
	}
	for _, headers := range [][]tar.Header{
		{file("top/fine")},
		{file("mine")},
		{file("top/../../mine")},
		{link(tar.TypeSymlink, ".."), file("top/link/mine")},
		{link(tar.TypeSymlink, "../.."), file("top/link/new")},
		{link(tar.TypeSymlink, "../../mine"), file("top/link")},
		{link(tar.TypeLink, "../mine")},
		{{Name: "top/planted", Typeflag: tar.TypeDir}, file("top/planted/mine")},
		{{Name: "top/disk", Typeflag: tar.TypeBlock, Devmajor: 8}},
	} {
		f.Add(archiveOf(headers...))
	}
	f.Fuzz(func(t *testing.T, archive []byte) {
		dir := t.TempDir()
		in := func(name string) string { return filepath.Join(dir, name) }
		for _, err := range []error{
			os.Mkdir(in("stage"), 0o700), os.Mkdir(in("top"), 0o700), os.WriteFile(in("mine"), []byte("mine"), 0o600),
			os.Symlink("..", in("top/planted")), // by an earlier copy
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		mine, _ := os.Stat(in("mine"))
		folder := openFolder(t, dir)
		if _, err := unpack(t.Context(), bytes.NewReader(archive), folder, "stage", "top"); err == nil {
			_ = merge(folder, "stage/top", "top")
		}
		entries, _ := os.ReadDir(dir)
		if text, _ := os.ReadFile(in("mine")); string(text) != "mine" || len(entries) != 3 {
			t.Errorf("it reached outside: %q, %v", text, entries)
		}
		_ = filepath.WalkDir(in("top"), func(path string, _ fs.DirEntry, _ error) error {
			if info, err := os.Lstat(path); err == nil && (info.Mode()&(fs.ModeSetuid|fs.ModeSetgid|fs.ModeDevice) != 0 || os.SameFile(info, mine)) {
				t.Errorf("%s is %v", path, info.Mode())
			}
			return nil
		})
	})
}
