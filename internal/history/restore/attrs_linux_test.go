package restore

import (
	"bytes"
	"maps"
	"testing"

	"github.com/jetable/jetable/internal/host/nofollow"
)

// readableByOneMore is an ACL in the kernel's form: user::rw-, user:4321:r--, group::r--, mask::r--, other::---.
const readableByOneMore = "\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x02\x00\x04\x00\xe1\x10\x00\x00" +
	"\x04\x00\x04\x00\xff\xff\xff\xff" + "\x10\x00\x04\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"

func TestAttributesAndACLsComeBack(t *testing.T) {
	s := start(t, files{"deleted": "1", "replaced": "1", "written": "1", "mode": "1", "dir/x": "1"})
	folder, err := nofollow.Open(s.Project)
	must(t, err)
	defer folder.Close()
	want := map[string]nofollow.Attrs{"dir": {"user.of": []byte("dir"), "system.posix_acl_default": []byte(readableByOneMore)}, "dir/x": nil}
	for _, name := range []string{"deleted", "replaced", "written", "mode"} {
		want[name] = nofollow.Attrs{"user.of": []byte(name), "system.posix_acl_access": []byte(readableByOneMore)}
	}
	for name, attrs := range want {
		must(t, folder.SetAttrs(name, attrs))
	}
	s.Remove("deleted")
	s.Write("draft", "2")
	s.Rename("draft", "replaced")
	s.Write("written", "2")
	s.Chmod("mode", 0o600)
	s.Remove("dir")
	r := s.Stop()
	want["written"]["user.later"] = []byte("the user's")
	must(t, folder.SetAttrs("written", want["written"]))

	clean(t)(Undo(r, Options{}))
	for name, attrs := range want {
		if got, err := folder.Attrs(name); err != nil || !maps.EqualFunc(got, attrs, bytes.Equal) {
			t.Errorf("%s has %q, want %q (%v)", name, got, attrs, err)
		}
	}
}
