//go:build linux

package sharefs

import (
	"reflect"
	"testing"
)

const storedSample = `[{"path":"ZC9m","traits":{"uid":70,"gid":0,"bits":1024,"attrs":[{"name":"dXNlci5r","value":"dg=="}]}}]`

func TestStoredTraitsStillOpen(t *testing.T) {
	var table traitTable
	table.decode([]byte(storedSample + `the end of a longer one}]`))
	want := traits{UID: new(uint32(70)), GID: new(uint32(0)), Bits: 0o2000, Attrs: []xattr{{[]byte("user.k"), []byte("v")}}}
	if got := table.get("d/f"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func FuzzTraitFile(f *testing.F) {
	f.Add([]byte(storedSample))
	f.Fuzz(func(t *testing.T, data []byte) {
		var table traitTable
		table.decode(data)
		for _, names := range table.byDir {
			for name, traits := range names {
				if traits.isZero() || traits.Bits&^specialBits != 0 {
					t.Errorf("%q has %+v", name, traits)
				}
			}
		}
	})
}
