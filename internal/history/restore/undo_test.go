package restore

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/test/fixture/standin"
	"github.com/jetable/jetable/test/fixture/tree"
)

type files = map[string]string

func start(t *testing.T, content files) *standin.Sandbox {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	project := filepath.Join(root, "project")
	tree.Write(t, project, content)
	return standin.Start(t, filepath.Join(root, "receipts"), receipt.Header{Project: project})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// edit is the user's edit, outside the sandbox.
func edit(t *testing.T, s *standin.Sandbox, name, content string) {
	t.Helper()
	must(t, os.WriteFile(s.Path(name), []byte(content), 0o644))
}

// expectFiles checks contents. An empty string is a file that must be missing.
func expectFiles(t *testing.T, s *standin.Sandbox, want files) {
	t.Helper()
	for name, content := range want {
		if got, _ := os.ReadFile(s.Path(name)); string(got) != content {
			t.Errorf("%s holds %q, want %q", name, got, content)
		}
	}
}

func expectKept(t *testing.T, result Result, err error, want ...string) {
	t.Helper()
	var kept []string
	for _, p := range result.Kept {
		kept = append(kept, p.Path)
	}
	if err != nil || len(result.Failed) > 0 || !slices.Equal(kept, want) {
		t.Fatalf("kept %q, want %q; failed %q, error %v", result.Kept, want, result.Failed, err)
	}
}

func TestUndoKeepsTheUsersLaterEdits(t *testing.T) {
	s := start(t, files{"edited": "1", "plain": "1", "deleted": "1", "removed": "1", "mode": "1", "dir/x": "1"})
	first := tree.Take(t, s.Project)
	s.Chmod("mode", 0o600)
	for _, name := range []string{"edited", "plain", "removed", "new/guest", "new/both"} {
		s.Write(name, "guest")
	}
	s.Remove("deleted")
	r := s.Stop()
	for _, name := range []string{"edited", "deleted", "mode", "new/both"} {
		edit(t, s, name, "the user")
	}
	must(t, os.Remove(s.Path("removed")))

	result, err := Undo(r, Options{})
	expectKept(t, result, err, "deleted", "edited", "new/both", "removed")
	users := files{"edited": "the user", "deleted": "the user", "new/both": "the user", "removed": "", "plain": "1", "new/guest": ""}
	expectFiles(t, s, users)

	result, err = Undo(r, Options{Force: true})
	expectKept(t, result, err)
	expectFiles(t, s, files{"mode": "the user"}) // Only its mode was the sandbox's doing.
	first["mode"] = "-rw-r--r--" + tree.Take(t, s.Project)["mode"][10:]
	tree.Take(t, s.Project).Expect(t, first)

	clean(t)(Redo(r, Options{}))
	expectFiles(t, s, users)
	clean(t)(Redo(r, Options{}))
	expectFiles(t, s, files{"plain": "guest", "new/guest": "guest"})
	if _, err := Redo(r, Options{}); !errors.Is(err, ErrNoUndo) {
		t.Errorf("a third redo: %v", err)
	}
}

func TestForceKeepsAnEditOfAFileWhoseModeAloneWasChanged(t *testing.T) {
	for name, read := range map[string]bool{"unread": false, "saved": true} {
		t.Run(name, func(t *testing.T) {
			s := start(t, files{"f": "first"})
			if read {
				s.Write("f", "first")
			}
			s.Chmod("f", 0o600)
			r := s.Stop()
			edit(t, s, "f", "the user")
			clean(t)(Undo(r, Options{Force: true}))
			expectFiles(t, s, files{"f": "the user"})
			if now := tree.Take(t, s.Project)["f"]; !strings.HasPrefix(now, "-rw-r--r--") {
				t.Errorf("it is now %s", now)
			}
		})
	}
}

func TestUndoStopsAtAnEditMadeDuringTheRun(t *testing.T) {
	s := start(t, files{"f": "first"})
	s.Write("f", "guest")
	edit(t, s, "f", "the user")
	s.Write("f", "guest again")
	r := s.Stop()
	result, err := Undo(r, Options{})
	expectKept(t, result, err, "f")
	expectFiles(t, s, files{"f": "the user"})
	clean(t)(Undo(r, Options{Force: true}))
	expectFiles(t, s, files{"f": "first"})
}

func TestRunsAreUndoneNewestFirst(t *testing.T) {
	s := start(t, files{"f": "first", "g": "first"})
	first := tree.Take(t, s.Project)
	s.Write("f", "one")
	s.Rename("g", "h")
	older := s.Stop()
	s = standin.Start(t, filepath.Dir(older.Dir), older.Header)
	s.Write("f", "second run")
	s.Write("h", "second run")
	clean(t)(Undo(s.Stop(), Options{}))
	clean(t)(Undo(older, Options{}))
	tree.Take(t, s.Project).Expect(t, first)
}

func TestUndoTakesPaths(t *testing.T) {
	s := start(t, files{"a/b/one.go": "1", "a/b/two.md": "2", "ab": "3", "c/x": "4", "[x]": "5"})
	must(t, os.Chmod(s.Path("a"), 0o710))
	first := tree.Take(t, s.Project)
	s.Remove(".")
	r := s.Stop()

	paths := r.Select(s.Path("a"), []string{"b/*.go", "../[x]", s.Path("c"), "missing"})
	clean(t)(Undo(r, Options{Paths: paths}))
	expectFiles(t, s, files{"a/b/one.go": "1", "a/b/two.md": "", "ab": "", "c/x": "4", "[x]": "5"})
	if got := tree.Take(t, s.Project)["a"]; got != first["a"] {
		t.Errorf("the folder above is %s, want %s", got, first["a"])
	}
	if got := paths.Unused(); !slices.Equal(got, []string{"missing"}) {
		t.Errorf("unused: %q", got)
	}
	clean(t)(Undo(r, Options{}))
	tree.Take(t, s.Project).Expect(t, first)
}

func TestNoSymlinkIsFollowed(t *testing.T) {
	outside := t.TempDir()
	tree.Write(t, outside, files{"x": "outside"})
	untouched := tree.Take(t, outside)
	s := start(t, files{"dir/x": "inside", "file": "inside", "users/x": "inside", "other/x": "inside"})
	s.Remove("dir")
	s.Symlink(outside, "dir")
	s.Remove("file")
	s.Symlink(filepath.Join(outside, "x"), "file")
	s.Symlink(filepath.Join(outside, "x"), partial)
	s.Remove("users")
	s.Hold("dir/held", "payload")
	s.Symlink("other", "inner")
	s.Hold("inner/x", "payload")
	r := s.Stop()
	must(t, os.Symlink(outside, s.Path("users")))

	result, err := Apply(r, Options{Force: true})
	expectKept(t, result, err, "dir/held", "inner/x")
	result, err = Undo(r, Options{Paths: r.Select(s.Project, []string{"file", "dir", "users"})})
	expectKept(t, result, err, "users", "users/x")
	expectFiles(t, s, files{"dir/x": "inside", "file": "inside", "other/x": "inside"})
	tree.Take(t, outside).Expect(t, untouched)

	must(t, os.Rename(s.Project, filepath.Join(t.TempDir(), "moved")))
	must(t, os.Symlink(outside, s.Project))
	for _, action := range []func(*receipt.Receipt, Options) (Result, error){Undo, Apply} {
		if result, _ := action(r, Options{Force: true}); len(result.Failed) != 1 || !strings.Contains(result.Failed[0].Reason, "symlink") {
			t.Errorf("with a symlink for the folder: %+v", result)
		}
	}
	tree.Take(t, outside).Expect(t, untouched)
}

func TestHardLinksComeBackAsHardLinks(t *testing.T) {
	s := start(t, files{"a": "pair", "stored": "store"})
	outside := filepath.Join(filepath.Dir(s.Project), "outside")
	must(t, errors.Join(os.Link(s.Path("a"), s.Path("b")), os.Link(s.Path("stored"), outside)))
	s.Remove("a")
	s.Remove("b")
	s.Write("stored", "guest")
	clean(t)(Undo(s.Stop(), Options{}))
	a, _ := os.Stat(s.Path("a"))
	if b, _ := os.Stat(s.Path("b")); !os.SameFile(a, b) {
		t.Error("a and b are no longer one file")
	}
	expectFiles(t, s, files{"a": "pair", "../outside": "store"})
}

// A file with several names is written in place, and so is any on a disk with no room for two.
func TestUndoMendsAFileThatARedoLeftHalfWritten(t *testing.T) {
	if flag.Lookup("test.testlogfile").Value.String() != "" { // go test's log, for its cache, would meet the limit too
		if output, err := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return
	}
	for _, between := range []string{"nothing", "a redo of another path", "a redo that works"} {
		t.Run(between, func(t *testing.T) {
			const most = 100000
			first, second := "first\n", strings.Repeat("x", most+1)
			s := start(t, files{"large": first, "small": "old"})
			must(t, os.Link(s.Path("large"), s.Path("twin")))
			s.Write("large", second)
			s.Write("small", "new")
			r := s.Stop()
			clean(t)(Undo(r, Options{}))

			var limit syscall.Rlimit
			must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
			must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: most, Max: limit.Max}))
			result, _ := Redo(r, Options{})
			must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
			if info, err := os.Stat(s.Path("large")); len(result.Failed) == 0 || err != nil || info.Size() != most {
				t.Fatalf("the redo did not break off: %+v, %v, %v", result, info, err)
			}

			switch between {
			case "a redo of another path":
				_, _ = Redo(r, Options{Paths: r.Select(s.Project, []string{"small"})})
			case "a redo that works":
				clean(t)(Redo(r, Options{}))
				expectFiles(t, s, files{"large": second, "twin": second, "small": "new"})
			}
			clean(t)(Undo(r, Options{}))
			expectFiles(t, s, files{"large": first, "twin": first, "small": "old"})
		})
	}
}

func TestApply(t *testing.T) {
	s := start(t, files{"edit": "old", "conflict": "old", "same": "old", "gone/x": "old", "later": "old"})
	for name, content := range (files{
		"edit": "#!new", "conflict": "new", "same": "agreed", "later": "new", "both": "new",
		"gone/x": standin.Deleted, "gone": standin.Deleted, "new/": "", "new/file": "new",
	}) {
		s.Hold(name, content)
	}
	r := s.Stop()
	edit(t, s, "conflict", "the user")
	edit(t, s, "both", "the user")
	edit(t, s, "same", "agreed")
	first := tree.Take(t, s.Project)

	done := clean(t)(Apply(r, Options{Paths: r.Select(s.Project, []string{"new/file", "edit"})}))
	if want := []string{"edit", "new", "new/file"}; !slices.Equal(done, want) {
		t.Errorf("applied %q, want %q", done, want)
	}
	expectFiles(t, s, files{"edit": "#!new", "later": "old", "new/file": "new"})

	result, err := Apply(r, Options{})
	expectKept(t, result, err, "both", "conflict")
	expectFiles(t, s, files{"later": "new", "conflict": "the user", "gone/x": ""})
	if waiting, _ := r.HeldChanges(); len(waiting) != 2 || !waiting[0].Edited {
		t.Errorf("still held: %+v", waiting)
	}

	clean(t)(Apply(r, Options{Force: true}))
	expectFiles(t, s, files{"both": "new", "conflict": "new"})
	clean(t)(Undo(r, Options{}))
	tree.Take(t, s.Project).Expect(t, first)
}

func TestOneEditAtATime(t *testing.T) {
	r := start(t, files{"f": ""}).Stop()
	lock, err := r.Edit()
	must(t, err)
	defer lock.Close()
	if _, err := Undo(r, Options{}); !errors.Is(err, disk.ErrLocked) {
		t.Errorf("undo during another: %v", err)
	}
}
