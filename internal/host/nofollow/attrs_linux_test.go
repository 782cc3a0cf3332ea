package nofollow_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/test/fixture/tree"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folderOf makes the files as a user whom modes can stop.
func folderOf(t *testing.T, files map[string]string) *nofollow.Folder {
	if os.Geteuid() == 0 {
		runtime.LockOSThread()
		const nobody = 65534
		must(t, unix.Setfsuid(nobody))
		t.Cleanup(func() { _ = unix.Setfsuid(0) })
	}
	dir := t.TempDir()
	tree.Write(t, dir, files)
	f, err := nofollow.Open(dir)
	must(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

// acl lets the owner and user 1234 read and search, and nobody write.
func acl() []byte {
	const version, owner, user, group, mask, other, noID = 2, 1, 2, 4, 0x10, 0x20, 0xffffffff
	encoded, _ := binary.Append(nil, binary.LittleEndian, []uint32{
		version, owner | 5<<16, noID, user | 5<<16, 1234, group, noID, mask | 5<<16, noID, other, noID,
	})
	return encoded
}

func expectAttrs(t *testing.T, f *nofollow.Folder, name string, want nofollow.Attrs) {
	t.Helper()
	got, err := f.Attrs(name)
	delete(got, "security.selinux")
	if err != nil || !maps.EqualFunc(got, want, bytes.Equal) {
		t.Errorf("%s has %q, %v; want %q", name, got, err, want)
	}
}

func TestAttrsAreSetExactlyWhateverTheMode(t *testing.T) {
	f := folderOf(t, map[string]string{"d/file": "", "d/dir/": ""})
	for _, name := range []string{"d/file", "d/dir", "."} {
		must(t, f.Chmod(name, 0o500))
		for _, want := range []nofollow.Attrs{
			{"user.a": []byte("1"), "user.empty": {}, "user.\xff": {0}},
			{"user.a": []byte("2"), "system.posix_acl_access": acl()},
			nil,
		} {
			must(t, f.SetAttrs(name, want))
			expectAttrs(t, f, name, want)
			if info, _ := f.Lstat(name); info.Mode&0o700 != 0o500 {
				t.Errorf("%s is left as %v", name, info.Mode)
			}
		}
		must(t, f.Chmod(name, 0o700))
	}
}

func TestAnInheritedACLGoes(t *testing.T) {
	f := folderOf(t, nil)
	must(t, f.SetAttrs(".", nofollow.Attrs{"system.posix_acl_default": acl()}))
	must(t, f.Make("new", nofollow.Info{Mode: os.ModeDir | 0o777}))
	expectAttrs(t, f, "new", nofollow.Attrs{"system.posix_acl_default": acl(), "system.posix_acl_access": acl()})
	must(t, f.SetAttrs("new", nil))
	expectAttrs(t, f, "new", nil)
}

func TestSetAttrsNamesWhatItMayNotSet(t *testing.T) {
	f := folderOf(t, map[string]string{"file": ""})
	err := f.SetAttrs("file", nofollow.Attrs{"security.selinux": {}, "unknown.kind": {1}, "user.z": {2}})
	if err == nil || !strings.Contains(err.Error(), "unknown.kind") || strings.Contains(err.Error(), "selinux") {
		t.Error(err)
	}
	expectAttrs(t, f, "file", nofollow.Attrs{"user.z": {2}})
}

func TestAttrsFollowNoSymlink(t *testing.T) {
	f := folderOf(t, map[string]string{"d/file": "", "link": "-> d/file", "up": "-> d"})
	own := nofollow.Attrs{"user.own": {1}}
	must(t, f.SetAttrs("d/file", own))
	expectAttrs(t, f, "link", nil)
	must(t, f.SetAttrs("link", nil))
	_, err := f.Attrs("up/file")
	if err == nil || f.SetAttrs("up/file", nil) == nil || f.SetAttrs("link", nofollow.Attrs{"user.new": {}}) == nil {
		t.Error("a symlink was followed")
	}
	expectAttrs(t, f, "d/file", own)
	if _, err := f.Attrs("missing"); !errors.Is(err, os.ErrNotExist) {
		t.Error(err)
	}
}

func TestIdentityFollowsTheFolderAndNotItsPath(t *testing.T) {
	identity := func(dir string) (stored nofollow.Identity) {
		f, err := nofollow.Open(dir)
		must(t, err)
		defer f.Close()
		data, err := json.Marshal(f.Identity())
		must(t, errors.Join(err, json.Unmarshal(data, &stored)))
		return stored
	}
	dir := filepath.Join(t.TempDir(), "project")
	tree.Write(t, dir, map[string]string{"file": ""})
	first := identity(dir)
	must(t, os.Rename(dir, dir+"2"))
	if moved := identity(dir + "2"); moved != first {
		t.Errorf("%+v became %+v", first, moved)
	}
	must(t, errors.Join(os.RemoveAll(dir+"2"), os.Mkdir(dir, 0o700)))
	var system unix.Statfs_t
	must(t, unix.Statfs(dir, &system))
	if second := identity(dir); second.Same(first) != (system.Type == unix.OVERLAYFS_SUPER_MAGIC) {
		t.Errorf("the old folder was %+v, and the new one is %+v", first, second)
	}
	if madeUp := identity("/proc/self"); !madeUp.Same(first) {
		t.Errorf("%+v is believed", madeUp)
	}
}
