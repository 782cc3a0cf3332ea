package restore

import (
	"slices"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/test/fixture/standin"
	"github.com/jetable/jetable/test/fixture/tree"
)

func retime(t *testing.T, s *standin.Sandbox, name string, to time.Time) {
	must(t, s.Journal.SetAttr(name, func() error { return s.Journal.Folder().SetModTime(name, to) }))
}

// expectShown checks which paths a diff lists.
func expectShown(t *testing.T, r *receipt.Receipt, want ...string) {
	t.Helper()
	changes, err := r.Changes()
	must(t, err)
	var got []string
	for _, c := range changes {
		if !c.Undone {
			got = append(got, c.Path)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the diff has %q, want %q", got, want)
	}
}

func TestAFileThatWasTouchedAndThenMovedComesBack(t *testing.T) {
	s := start(t, files{"dir/small": "1", "large": tree.Noise(1, 300<<10)})
	first := tree.Take(t, s.Project)
	retime(t, s, "dir/small", time.Now())
	retime(t, s, "large", time.Now())
	s.Rename("dir", "moved")
	s.Rename("large", "renamed")
	s.Remove("renamed")
	clean(t)(Undo(s.Stop(), Options{}))
	tree.Take(t, s.Project).Expect(t, first)
}

// A moved file is known by its inode, size and time, all of which a guest can keep while it changes the content.
func TestAWriteCannotPassForAMove(t *testing.T) {
	for name, prepare := range map[string]func(*standin.Sandbox){
		"in the step that moved it away": func(*standin.Sandbox) {},
		"in a step that began earlier":   func(s *standin.Sandbox) { s.Mark(); s.Write("d/f", ""); s.Remove("d") },
		"by a time that it once had":     func(s *standin.Sandbox) { retime(t, s, "e/f", time.Now()); s.Mark() },
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, files{"d/f": "good"})
			first := tree.Take(t, s.Project)
			s.Rename("d", "e")
			prepare(s)
			s.Write("e/f", "evil")
			retime(t, s, "e/f", tree.Past)
			// Losing a name changes the file, as someone else's edit would.
			must(t, s.Journal.Link("e/f", "twin", func() error { return s.Journal.Folder().Link("e/f", "twin") }))
			awaitTick(t, s.Path("twin"))
			s.Remove("twin")
			s.Rename("e", "d")
			r := s.Stop()
			expectShown(t, r, "d/f")
			clean(t)(Undo(r, Options{}))
			tree.Take(t, s.Project).Expect(t, first)
		})
	}
}
