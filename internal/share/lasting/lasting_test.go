package lasting

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
)

var terms = Terms{Store: "project"}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func begin(t *testing.T, d dirs.Dirs, sandbox string) *Tree {
	t.Helper()
	check(t, errors.Join(os.MkdirAll(filepath.Join(d.Sandboxes(), sandbox), 0o700), terms.Pin(d, sandbox)))
	tree, err := terms.Open(d, sandbox)
	check(t, err)
	return tree
}

func leave(tree *Tree, top, text string, failure error) error {
	tree.Change(top)
	return tree.Leave(func(top string, into *Draft) error {
		return errors.Join(failure, into.Add(top, func(file string) error { return os.WriteFile(file, []byte(text), 0o600) }))
	})
}

func TestAStoredIndexStillOpens(t *testing.T) {
	d := dirs.Under(t.TempDir())
	check(t, disk.WriteFile(pinOf(d, "old"), []byte("jetable guest-only 1\n/p//m/A\x00/p//m2/B\x00/p/m//\xff\n/C\x00"), 0o600))
	tree, err := terms.Open(d, "old")
	check(t, err)
	if !slices.Equal(tree.Names("/p"), []string{"m", "m2"}) || filepath.Base(tree.File("/p/m/\xff\n")) != "C" || tree.File("/p/m/x") != "" {
		t.Errorf("got %q", tree.index)
	}
}

func TestDataStaysWhileSomethingNamesIt(t *testing.T) {
	d := dirs.Under(t.TempDir())
	check(t, leave(begin(t, d, "first"), "/p/m", "one", nil))
	pinned, epoch := begin(t, d, "pinned").File("/p/m"), terms.Epoch(d)
	if leave(begin(t, d, "failing"), "/p/m", "half", os.ErrInvalid) == nil || begin(t, d, "next").File("/p/m") != pinned {
		t.Error("a failure changed the store")
	}
	check(t, leave(begin(t, d, "second"), "/p/m", "second", nil))
	collect := func(maxAge time.Duration, dryRun bool, want int64) {
		t.Helper()
		if freed, err := Collect(d, maxAge, dryRun); freed != want || err != nil {
			t.Errorf("freed %d, want %d: %v", freed, want, err)
		}
	}
	collect(time.Hour, false, 0)
	collect(0, true, 6)
	if terms.Epoch(d) != epoch {
		t.Error("the epoch changed while the store stayed")
	}
	collect(0, false, 6)
	if text, _ := os.ReadFile(pinned); string(text) != "one" || terms.Epoch(d) == epoch {
		t.Errorf("after a collection the pinned file has %q, or the epoch is the same", text)
	}
	check(t, os.RemoveAll(d.Sandboxes()))
	collect(time.Hour, false, 3)
}
