package restore

import (
	"io/fs"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/history/journal"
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

func TestTheDiffShowsThatTheUsersEditWasWiped(t *testing.T) {
	s := start(t, files{"f": numbered()})
	s.Write("f", numbered(1))
	s.Write("notes", "guest")
	edit(t, s, "f", numbered(1, 15))
	edit(t, s, "notes", "the user")
	s.Write("f", numbered())
	s.Remove("notes")
	expectShown(t, s.Stop(), "f", "notes")
}

func TestAChangeDuringAnUndoIsNotTakenForUndone(t *testing.T) {
	s := start(t, files{"dir/f": "first", "g": "first"})
	first := tree.Take(t, s.Project)
	s.Turn(func() { s.Write("dir/f", "guest") })
	s.Chmod("dir", 0o755)
	s.Chmod("g", 0o644)
	clean(t)(Undo(s.Receipt(), Options{}))
	s.Chmod("dir", 0o777)
	s.Chmod("g", 0o777)
	r := s.Stop()
	expectShown(t, r, "dir", "g")
	clean(t)(Undo(r, Options{}))
	tree.Take(t, s.Project).Expect(t, first)
}

func TestATurnThatALaterOneRevertedConflictsWithIt(t *testing.T) {
	s := start(t, files{"f": numbered(), "g": numbered()})
	one := s.Turn(func() { s.Write("f", numbered(1, 15)); s.Write("g", numbered(1, 15)); s.Write("draft", "1") })
	two := s.Turn(func() { s.Write("f", numbered(1)); s.Write("g", numbered(1)); s.Remove("draft") })
	r := s.Stop()
	edit(t, s, "f", numbered(1, 30))
	result, err := Undo(r, during(one))
	expectKept(t, result, err, "draft", "f")
	edit(t, s, "g", numbered(30))
	clean(t)(Undo(r, during(two)))
	clean(t)(Undo(r, during(one)))
	expectFiles(t, s, files{"f": numbered(30), "g": numbered(30), "draft": ""})
}

func TestTheGuestsContentNeverBecomesSetuid(t *testing.T) {
	s := start(t, files{"tool": "good"})
	must(t, os.Chmod(s.Path("tool"), 0o755|fs.ModeSetuid))
	one := s.Turn(func() { s.Chmod("tool", 0o755) })
	s.Turn(func() { s.Write("tool", "evil") })
	r := s.Stop()
	result, err := Undo(r, during(one))
	expectKept(t, result, err, "tool")
	clean(t)(Undo(r, Options{}))
	if info, err := os.Stat(s.Path("tool")); err != nil || info.Mode() != 0o755|fs.ModeSetuid {
		t.Errorf("after the whole undo: %v, %v", info.Mode(), err)
	}
}

func TestAnEditMadeWhileUndoRunsStays(t *testing.T) {
	s := start(t, files{"replaced": "1", "removed": "1", "z": "2"})
	defer s.Stop()
	becomes := func(name string, want journal.Version) *target {
		return &target{path: name, decide: func(journal.Version) (journal.Version, error) { return want, nil }}
	}
	info, err := s.Journal.Folder().Lstat("z")
	must(t, err)
	targets := []*target{becomes("replaced", journal.Live(s.Journal.Folder(), "z", info)), becomes("removed", journal.Version{})}
	put(s.Journal, &journal.Record{}, append(targets, &target{path: "z", decide: func(now journal.Version) (journal.Version, error) {
		edit(t, s, "replaced", "the user")
		edit(t, s, "removed", "the user")
		return now, nil
	}}), true)
	expectFiles(t, s, files{"replaced": "the user", "removed": "the user"})
}
