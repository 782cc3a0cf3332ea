package nofollow

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestBothWaysToCopyKeepDataAndHoles(t *testing.T) {
	const size = 64*chunk + 5
	want := make([]byte, size)
	from, err := os.Create(filepath.Join(t.TempDir(), "from"))
	if err != nil {
		t.Fatal(err)
	}
	defer from.Close()
	for _, offset := range []int64{0, 9*chunk - 2, size - 4} {
		copy(want[offset:], "data")
		if _, err := from.WriteAt([]byte("data"), offset); err != nil {
			t.Fatal(err)
		}
	}
	for name, fill := range map[string]func(to, from *os.File) error{
		"seeking": Copy, "reading": func(to, from *os.File) error { return copyByReading(to, from, size) },
	} {
		to, err := os.Create(filepath.Join(t.TempDir(), name))
		if err == nil {
			err = fill(to, from)
		}
		got, _ := os.ReadFile(to.Name())
		if info, _ := Stat(to); err != nil || !bytes.Equal(got, want) || info.DiskSize > size/4 {
			t.Errorf("%s: %d bytes in %d, %v", name, len(got), info.DiskSize, err)
		}
		_ = to.Close()
	}
}
