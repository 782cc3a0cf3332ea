//go:build linux && slow

package debian

import (
	"errors"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestAnOldDefaultImageGainsLaterToolsAndKeepsItsEdits(t *testing.T) {
	b := box.New(t).Online()
	store := b.OwnStore()
	b.Must("image", "edit", "--", "sudo", "sh", "-ec", "dpkg --purge git-lfs; echo mine >/etc/edited")
	old, err := store.Get(image.DefaultName)
	if err != nil {
		t.Fatal(err)
	}
	old.Tools = nil
	old, err = store.Extend(image.NewID(), old, nil, old.Size, "as the first release left it")
	if err := errors.Join(err, store.Name(image.DefaultName, old)); err != nil {
		t.Fatal(err)
	}
	for _, installs := range []bool{true, false} {
		r := b.Run("run", "--", "sh", "-ec", "git lfs version >&2; git config filter.lfs.required; cat /etc/edited")
		if r.Stdout != "true\nmine\n" || strings.Contains(r.Stderr, "installing git-lfs") != installs {
			t.Error(r)
		}
	}
	if now, err := store.Get(image.DefaultName); err != nil || now.ID != old.ID {
		t.Errorf("a start changed the current version: %v", err)
	}
	b.Must("image", "edit", "--", "git", "lfs", "version")
	if next, err := store.Get(image.DefaultName); err != nil || len(next.MissingTools()) > 0 {
		t.Errorf("the next version lacks %q: %v", next.MissingTools(), err)
	}
}
