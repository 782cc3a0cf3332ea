package enclosure

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/tree"
)

func archiveOf(headers ...tar.Header) *bytes.Buffer {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, header := range headers {
		_ = w.WriteHeader(&header)
		_, _ = w.Write(make([]byte, header.Size))
	}
	_ = w.Close()
	return &archive
}

var end = tar.Header{Typeflag: tar.TypeDir, Name: "."}

func TestAHostileArchiveStaysInItsTree(t *testing.T) {
	outside := t.TempDir()
	tree.Write(t, outside, map[string]string{"key": "secret"})
	before := tree.Take(t, outside)
	for name, headers := range map[string][]tar.Header{
		"dots":        {{Name: "../../../x"}, end},
		"absolute":    {{Name: outside + "/x"}, end},
		"a symlink":   {{Typeflag: tar.TypeSymlink, Name: "l", Linkname: outside}, {Name: "l/x"}, end},
		"overwriting": {{Typeflag: tar.TypeSymlink, Name: "l", Linkname: outside + "/key"}, {Name: "l"}, end},
		"a hard link": {{Typeflag: tar.TypeLink, Name: "l", Linkname: outside + "/key"}, end},
		"too large":   {{Name: "x", Size: 101}, end},
		"cut short":   {{Name: "x"}},
	} {
		into := Tree{Dir: filepath.Join(t.TempDir(), "id")}
		if err := into.fill(t.Context(), archiveOf(headers...), 100); err == nil || into.Exists() {
			t.Errorf("%s: it was taken", name)
		}
	}
	tree.Take(t, outside).Expect(t, before)
}

func TestATreeHasNoPrivilegeAndCanBeRemoved(t *testing.T) {
	into := Tree{Dir: filepath.Join(t.TempDir(), "id")}
	err := into.fill(t.Context(), archiveOf(
		tar.Header{Typeflag: tar.TypeDir, Name: "closed"}, tar.Header{Name: "closed/sudo", Mode: 0o6755, Size: 3},
		tar.Header{Typeflag: tar.TypeBlock, Name: "disk"}, tar.Header{Typeflag: tar.TypeSymlink, Name: ".jetable/guest", Linkname: "/"}, end), 100)
	var packed bytes.Buffer
	if err != nil || into.pack(&packed) != nil {
		t.Fatal(err)
	}
	var got []string
	for entries := tar.NewReader(&packed); ; {
		header, err := entries.Next()
		if err != nil {
			break
		}
		if !strings.HasPrefix(header.Name, ".") || header.FileInfo().Mode().Type() == fs.ModeSymlink {
			got = append(got, fmt.Sprintf("%s %o %d", header.Name, header.Mode, header.Size))
		}
	}
	if !slices.Equal(got, []string{"closed 700 0", "closed/sudo 755 3"}) {
		t.Error(got)
	}
	var user Sandbox
	if err := user.hold(into); err != nil || into.Remove() == nil {
		t.Fatal("a tree in use was removed", err)
	}
	if user.Kill(); into.Remove() != nil || into.Exists() {
		t.Error("the tree is still there")
	}
}
