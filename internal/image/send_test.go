package image

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/internal/host/hostpath"
)

func TestAnImageArrivesWholeOrNotAtAll(t *testing.T) {
	content := append(append(make([]byte, 1<<20), "middle"...), make([]byte, 1<<20)...)
	original, err := Store{Dir: t.TempDir()}.Add(NewID(), func(dir string) (Image, error) {
		i := Image{Arch: "amd64", Layers: 1, Dir: dir, Env: []string{"A=b"}}
		return i, errors.Join(os.WriteFile(i.Disks()[0], content, 0o600), os.Mkdir(i.Modules(), 0o700), os.WriteFile(filepath.Join(i.Modules(), "0"), nil, 0o600))
	})
	var sent bytes.Buffer
	if err := errors.Join(err, original.Send(&sent)); err != nil {
		t.Fatal(err)
	}
	there := Store{Dir: t.TempDir()}
	for _, length := range []int{0, sent.Len() / 2, sent.Len() - 1} {
		err := there.Receive(t.Context(), "mine", original.ID, bytes.NewReader(sent.Bytes()[:length]))
		if _, missing := there.ByID(original.ID); err == nil || !errors.Is(missing, ErrNotFound) {
			t.Fatalf("%d of %d bytes: %v, %v", length, sent.Len(), err, missing)
		}
	}
	if err := there.Receive(t.Context(), "mine", original.ID, &sent); err != nil {
		t.Fatal(err)
	}
	got, err := there.Get("mine")
	if err != nil || got.ID != original.ID || len(got.Env) != 1 || !hostpath.Exists(filepath.Join(got.Modules(), "0")) {
		t.Fatal(got, err)
	}
	if data, err := os.ReadFile(got.Disks()[0]); !bytes.Equal(data, content) {
		t.Error("the disk differs", err)
	}
}
