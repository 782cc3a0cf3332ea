package gitfile_test

import (
	"io/fs"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/jetable/jetable/internal/host/gitfile"
)

var (
	one, two   = strings.Repeat("1", 40), strings.Repeat("2", 40)
	packedRefs = "# pack-refs with: peeled\n" + one + " refs/heads/a\n" + one + " refs/heads/b\n" + one + " refs/tags/v\n^" + two + "\n"
)

func TestALooseRefOverridesAPackedOne(t *testing.T) {
	dir := fstest.MapFS{"packed-refs": {Data: []byte(packedRefs)}, "refs/heads/b": {Data: []byte(two + "\n")}, "refs/heads/c.lock": {}}
	refs, err := gitfile.ReadRefs(dir, gitfile.Branches)
	if err != nil || !maps.Equal(refs, gitfile.Refs{"refs/heads/a": one, "refs/heads/b": two}) {
		t.Errorf("%v, error %v", refs, err)
	}
	dir["reftable/tables.list"] = &fstest.MapFile{}
	if refs, err := gitfile.ReadRefs(dir, gitfile.Branches); err == nil {
		t.Errorf("beside a reftable: %v", refs)
	}
}

func FuzzRefs(f *testing.F) {
	f.Add(packedRefs)
	f.Add(one + " refs/../config\n")
	f.Fuzz(func(t *testing.T, packed string) {
		refs, _ := gitfile.ReadRefs(fstest.MapFS{"packed-refs": {Data: []byte(packed)}}, "refs/")
		for name, value := range refs {
			if !fs.ValidPath(name) || !strings.HasPrefix(name, "refs/") || !gitfile.IsName(value) {
				t.Errorf("%q is %q", name, value)
			}
		}
	})
}
