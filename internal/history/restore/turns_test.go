package restore

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/test/fixture/standin"
	"github.com/jetable/jetable/test/fixture/tree"
)

// numbered returns thirty lines, with some replaced.
func numbered(changed ...int) (text string) {
	for n := 1; n <= 30; n++ {
		if text += fmt.Sprint(n); slices.Contains(changed, n) {
			text += " changed"
		}
		text += "\n"
	}
	return text
}

func during(spans ...journal.Span) Options { return Options{During: spans} }

func TestUndoingAMiddleTurnKeepsTheOthers(t *testing.T) {
	s := start(t, files{"f": numbered()})
	s.Turn(func() { s.Write("f", numbered(1)) })
	second := s.Turn(func() { s.Write("f", numbered(1, 15)) })
	s.Turn(func() { s.Write("f", numbered(1, 15, 30)) })
	r := s.Stop()
	edit(t, s, "f", numbered(1, 15, 16, 30))

	result, err := Undo(r, during(second))
	expectKept(t, result, err)
	expectFiles(t, s, files{"f": numbered(1, 16, 30)})
	if again := clean(t)(Undo(r, during(second))); len(again) > 0 || !slices.Equal(result.Merged, []string{"f"}) {
		t.Errorf("merged %q, and then changed %q", result.Merged, again)
	}
	changes, err := r.Changes()
	must(t, err)
	old, alone := changes[0].Alone()
	if text, _ := old.Bytes(1000); !alone || string(text) != numbered(15) {
		t.Errorf("the diff of what stands is against\n%s", text)
	}
	clean(t)(Redo(r, Options{}))
	expectFiles(t, s, files{"f": numbered(1, 15, 16, 30)})
	clean(t)(Undo(r, Options{}))
	expectFiles(t, s, files{"f": numbered(16)})
}

func TestAConflictLeavesOnlyThatFileAlone(t *testing.T) {
	s := start(t, files{"f": "0\n", "g": "0\n", "binary": "\x000\na\n"})
	first := s.Turn(func() {
		s.Write("f", "1\n")
		s.Write("g", "1\n")
		s.Write("binary", "\x001\na\n")
		s.Write("new", "1\n")
	})
	s.Turn(func() { s.Write("f", "2\n"); s.Write("binary", "\x001\nb\n"); s.Append("new", "2\n") })
	r := s.Stop()
	result, err := Undo(r, during(first))
	expectKept(t, result, err, "binary", "f", "new")
	expectFiles(t, s, files{"f": "2\n", "g": "0\n", "new": "1\n2\n"})
	if result.Kept[1].Reason != string(errLaterTurn) {
		t.Error(result.Kept)
	}
	clean(t)(Undo(r, Options{During: []journal.Span{first}, Force: true}))
	expectFiles(t, s, files{"f": "0\n", "new": ""})
	clean(t)(Redo(r, Options{}))
	expectFiles(t, s, files{"f": "2\n", "new": "1\n2\n"})
}

func TestEditsAreToldByContent(t *testing.T) {
	for name, c := range map[string]struct {
		user func(path string) error
		want string
	}{
		"touch": {func(path string) error { return os.Chtimes(path, time.Now(), time.Now().Add(time.Hour)) }, "good\n"},
		"the same size and time": {func(path string) error {
			info, _ := os.Stat(path)
			if err := os.WriteFile(path, []byte("GOOD\nBAD\n"), 0); err != nil {
				return err
			}
			return os.Chtimes(path, time.Now(), info.ModTime())
		}, "GOOD\n"},
		"a line between": {func(path string) error { return os.WriteFile(path, []byte("good\nBAD\nmine\n"), 0) }, "good\nmine\n"},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, files{"f": "good\n"})
			s.Append("f", "BAD\n")
			awaitTick(t, s.Path("f"))
			must(t, c.user(s.Path("f")))
			s.Append("f", "WORSE\n")
			clean(t)(Undo(s.Stop(), Options{}))
			expectFiles(t, s, files{"f": c.want})
		})
	}
}

func TestARenamedFolderTakesTheUsersEditBackWithIt(t *testing.T) {
	s := start(t, files{"dir/edited": "1", "dir/plain": "2", "dir/deleted": "3"})
	s.Rename("dir", "moved")
	r := s.Stop()
	edit(t, s, "moved/edited", "the user")
	must(t, os.Remove(s.Path("moved/deleted")))
	result, err := Undo(r, Options{})
	expectKept(t, result, err, "dir/deleted")
	expectFiles(t, s, files{"dir/edited": "the user", "dir/plain": "2"})
	if _, err := os.Lstat(s.Path("moved")); err == nil {
		t.Error("the folder is at both paths")
	}
}

func TestATurnsCommitsStayOnceALaterTurnRestsOnThem(t *testing.T) {
	s := start(t, files{"f": "1"})
	shell(t, s.Project, firstCommit)
	first := tree.Take(t, s.Project)
	one := s.Turn(func() { asGuest(t, s, guestCommit) })
	two := s.Turn(func() { asGuest(t, s, "echo later >h; git add h; git commit -qm later") })
	r, history := s.Stop(), shell(t, s.Project, "git log --stat")

	result, err := Undo(r, during(one))
	expectKept(t, result, err, ".git")
	expectFiles(t, s, files{"f": "1", "g": "", "h": "later\n"})
	if now := shell(t, s.Project, "git fsck --no-dangling; git log --stat"); now != history {
		t.Errorf("the history is now\n%s", now)
	}
	clean(t)(Undo(r, during(two)))
	if now := shell(t, s.Project, "git fsck --no-dangling; git log --format=%s"); now != "guest\nfirst" {
		t.Errorf("without the last turn the history is\n%s", now)
	}
	clean(t)(Undo(r, Options{}))
	tree.Take(t, s.Project).Expect(t, first)
}

// The user has read only the last version of a hook that they applied.
func TestNoEarlierHeldVersionReachesTheHostUnread(t *testing.T) {
	s := start(t, files{"f": "1"})
	one := s.Turn(func() { s.Hold(".envrc", "evil\n") })
	s.Turn(func() { s.Hold(".envrc", "harmless\n") })
	clean(t)(Apply(s.Receipt(), Options{}))
	edit(t, s, ".envrc", "harmless\nsecret\n")
	s.Mark()
	result, err := Rewind(s.Receipt(), one.To, Options{})
	expectKept(t, result, err)
	expectFiles(t, s, files{".envrc": "harmless\nsecret\n"})
	if got := s.Sees(".envrc"); got != "evil\n" || !slices.Equal(result.Held, []string{".envrc"}) {
		t.Errorf("the guest sees %q, and %q are held", got, result.Held)
	}
}

func TestTheFolderIsKnownByItsIdentity(t *testing.T) {
	s := start(t, files{"f": "first", "gone": "first"})
	first := tree.Take(t, s.Project)
	s.Write("f", "guest")
	s.Remove("gone")
	r, elsewhere := s.Stop(), filepath.Join(t.TempDir(), "moved")
	must(t, os.Rename(s.Project, elsewhere))
	tree.Write(t, s.Project, files{"f": "guest"})
	other := tree.Take(t, s.Project)

	if result, err := Undo(r, Options{}); err != nil || len(result.Failed) != 1 || !strings.Contains(result.Failed[0].Reason, "another folder") {
		t.Errorf("in another folder at the same path: %+v, %v", result, err)
	}
	clean(t)(Undo(r.From(elsewhere), Options{}))
	tree.Take(t, elsewhere).Expect(t, first)
	tree.Take(t, s.Project).Expect(t, other)
}

func TestACopyOfBothFolderAndReceiptIsUndone(t *testing.T) {
	s := start(t, files{"dir/f": "first"})
	first := tree.Take(t, s.Project)
	s.Rename("dir", "moved")
	r := s.Stop()
	shell(t, filepath.Dir(s.Project), "for d in project receipts; do cp -a $d copy; rm -r $d; mv copy $d; done")
	clean(t)(Undo(r, Options{}))
	tree.Take(t, s.Project).Expect(t, first)
}

func TestARemovedReceiptTakesOnlyItsOwnContent(t *testing.T) {
	shared, own := tree.Noise(1, 200<<10), tree.Noise(2, 200<<10)
	s := start(t, files{"a": shared, "b": shared + "more", "own": own})
	s.Remove("a")
	s.Remove("own")
	older := s.Stop()
	s = standin.Start(t, filepath.Dir(older.Dir), older.Header)
	s.Remove("b")
	r := s.Stop()
	must(t, older.Remove())
	if packs := shell(t, r.Content().Dir(), "cat *.pack"); strings.Contains(packs, own[100:200]) {
		t.Error("its content is still stored")
	}
	clean(t)(Undo(r, Options{}))
	expectFiles(t, s, files{"b": shared + "more"})
}
