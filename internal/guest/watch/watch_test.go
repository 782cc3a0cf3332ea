//go:build linux

package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"testing"
)

func TestATreeIsFollowedAsItChanges(t *testing.T) {
	t.Chdir(t.TempDir())
	if _, err := New("absent", false); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
	if err := os.Mkdir("w", 0o755); err != nil {
		t.Fatal(err)
	}
	w, err := New("w", true)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	expect := func(want string, steps ...error) {
		t.Helper()
		changes, err := w.Changes()
		got := ""
		for _, change := range changes {
			got += fmt.Sprintf("%s %s;", change.Kind, change.Name)
		}
		if err := errors.Join(append(steps, err)...); err != nil || got != want {
			t.Fatalf("got %q, want %q: %v", got, want, err)
		}
	}
	expect("create a;create a/b;create a/b/f;", os.MkdirAll("w/a/b", 0o755), os.WriteFile("w/a/b/f", nil, 0o644))
	expect("write a/b/f;chmod a/b/f;", os.WriteFile("w/a/b/f", []byte("x"), 0o644), os.Chmod("w/a/b/f", 0o600))
	expect("rename a;create c;", os.Rename("w/a", "w/c"))
	expect("remove c/b/f;", os.Remove("w/c/b/f"))
	expect("rename c;", os.Rename("w/c", "out"), os.WriteFile("out/b/unseen", nil, 0o644))
	expect("remove .;", os.Remove("w"))
}
