package held

import (
	"errors"
	"os"
	"testing"

	"github.com/jetable/jetable/internal/host/nofollow"
)

func TestCopyIsTheSameAndApart(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	hold := func(dir, path string, write func(string) error) string {
		s, err := Open(dir, "/project")
		if err != nil {
			t.Fatal(err)
		}
		n, err := s.NewData(write)
		if err := errors.Join(err, s.Commit(Edit{path, &Entry{Data: n}}), s.Close()); err != nil {
			t.Fatal(err)
		}
		return s.DataPath(n)
	}
	hold(to, "replaced", func(p string) error { return os.WriteFile(p, nil, 0o644) })
	first := hold(from, "a", func(p string) error { return os.WriteFile(p, []byte("text"), 0o200) })
	hold(from, "b", func(p string) error { return os.Link(first, p) })
	hold(from, "folder", func(p string) error { return os.Mkdir(p, 0o100) })
	hold(from, "link", func(p string) error { return os.Symlink("/nowhere", p) })

	if err := Copy(from, to); err != nil {
		t.Fatal(err)
	}
	originals, _ := List(from)
	copies, err := List(to)
	if err != nil || len(copies) != 4 {
		t.Fatal(copies, err)
	}
	var infos []nofollow.Info
	for i, c := range copies {
		original, _ := nofollow.Lstat(originals[i].Data)
		info, _ := nofollow.Lstat(c.Data)
		if infos = append(infos, info); c.Path != originals[i].Path || StampOf(info) != StampOf(original) || info.ID == original.ID {
			t.Errorf("%s is %+v, and was %+v", c.Path, StampOf(info), StampOf(original))
		}
	}
	if infos[0].ID != infos[1].ID {
		t.Error("two names of one file have become two files")
	}
}
