package restore

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/test/fixture/memory"
	"github.com/jetable/jetable/test/fixture/standin"
	"github.com/jetable/jetable/test/fixture/tree"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	if role := os.Getenv(roleVariable); role != "" {
		playVictim(role)
	}
	os.Exit(m.Run())
}

// The paths are few, so that operations meet.
var somePaths = []string{"a", "b", "link", "twin", "d", "d/a", "d/twin", "d/e", "d/e/a", "n", "n/a", "n/e", "n/e/a", "-\xff\n"}

func fillProject(t tree.T, dir string) {
	tree.Write(t, dir, map[string]string{
		"a": "first", "b": "#!second", "link": "-> d", "twin": "shared", "d/a": "third", "d/e/a": "", "-\xff\n": "odd",
	})
	if err := os.Link(filepath.Join(dir, "twin"), filepath.Join(dir, "d/twin")); err != nil {
		t.Fatalf("%v", err)
	}
}

// operate does one operation, chosen by pick. Many fail, as a guest's do.
func operate(s *standin.Sandbox, pick func(n int) int) {
	j, f := s.Journal, s.Journal.Folder()
	a, b := somePaths[pick(len(somePaths))], somePaths[pick(len(somePaths))]
	write := func(flags int) func() error {
		content := fmt.Sprint(pick(100000))
		return func() error {
			file, err := f.OpenFile(a, os.O_WRONLY|flags)
			if err == nil {
				_, err = file.WriteString(content)
				_ = file.Close()
			}
			return err
		}
	}
	info, _ := f.Lstat(a)
	switch pick(11) {
	case 0:
		_ = j.Write(a, write(os.O_CREATE|os.O_TRUNC))
	case 1:
		_ = j.Write(a, write(0))
		_ = j.SetAttr(a, func() error { return f.SetModTime(a, info.ModTime) }) // as if nothing had happened
	case 2:
		_ = j.Create(a, write(os.O_CREATE|os.O_EXCL))
	case 3:
		_ = j.Remove(a, func() error { return f.Remove(a, info.IsDir()) })
	case 4:
		_ = j.Rename(a, b, func() error { return f.Rename(a, b) })
	case 5:
		_ = j.Link(a, b, func() error { return f.Link(a, b) })
	case 6:
		info.Mode, info.Target = []fs.FileMode{fs.ModeDir | 0o750, fs.ModeSymlink, fs.ModeNamedPipe}[pick(3)], path.Base(b)
		_ = j.Create(a, func() error { return f.Make(a, info) })
	case 7:
		mode := []fs.FileMode{0o700, 0o755, 0o777 | fs.ModeSticky}[pick(3)]
		_ = j.SetAttr(a, func() error { return f.Chmod(a, mode) })
	case 8:
		_ = j.SetAttr(a, func() error { return f.SetModTime(a, time.Unix(int64(pick(1000)), 0)) })
	case 9:
		if info.Exists {
			s.Remove(a)
		}
	case 10:
		e := journal.Edit{Offset: int64(pick(12)), Resize: pick(3) == 0}
		if !e.Resize {
			e.Data = fmt.Append(nil, pick(100000))
		}
		_ = j.Edit(a, e, func() error {
			file, err := f.OpenFile(a, os.O_WRONLY)
			if err != nil {
				return err
			}
			defer file.Close()
			if e.Resize {
				return file.Truncate(e.Offset)
			}
			_, err = file.WriteAt(e.Data, e.Offset)
			return err
		})
	}
}

func TestAnySequenceIsUndoneAndRedone(t *testing.T) {
	memory.Use(t)
	base := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, _ := os.MkdirTemp(base, "")
		defer os.RemoveAll(dir)
		project := filepath.Join(dir, "project")
		fillProject(t, project)
		first := tree.Take(t, project)
		s := standin.Start(t, dir, receipt.Header{Project: project})
		pick := func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "pick") }

		marks := map[journal.Mark]tree.Snapshot{}
		var order []journal.Mark
		for range pick(40) {
			switch pick(20) {
			case 18:
				mark := s.Mark()
				marks[mark], order = tree.Take(t, project), append(order, mark)
			case 19:
				if len(order) > 0 {
					mark := order[pick(len(order))]
					s.Mark()
					clean(t)(Rewind(s.Receipt(), mark, Options{}))
					tree.Take(t, project).Expect(t, marks[mark])
				}
			default:
				operate(s, pick)
			}
		}
		r, last := s.Stop(), tree.Take(t, project)

		done := clean(t)(Undo(r, Options{}))
		tree.Take(t, project).Expect(t, first)
		if again := clean(t)(Undo(r, Options{})); len(again) > 0 {
			t.Fatalf("a second undo changed %q", again)
		}
		if len(done) > 0 {
			clean(t)(Redo(r, Options{}))
			tree.Take(t, project).Expect(t, last)
			clean(t)(Undo(r, Options{}))
			tree.Take(t, project).Expect(t, first)
		}
	})
}

func TestTurnsOfAnySequenceAreUndoneInAnyOrder(t *testing.T) {
	memory.Use(t)
	base := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, _ := os.MkdirTemp(base, "")
		defer os.RemoveAll(dir)
		project := filepath.Join(dir, "project")
		fillProject(t, project)
		first := tree.Take(t, project).Timeless()
		s := standin.Start(t, dir, receipt.Header{Project: project})
		pick := func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "pick") }
		turns := make([]journal.Span, 3)
		for i := range turns {
			turns[i] = s.Turn(func() {
				for range 2 + pick(8) {
					operate(s, pick)
				}
			})
		}
		r, last := s.Stop(), tree.Take(t, project).Timeless()

		conflicts := 0
		for _, turn := range rapid.Permutation(turns).Draw(t, "order") {
			result, err := Undo(r, during(turn))
			if conflicts += len(result.Kept); err != nil || len(result.Failed) > 0 {
				t.Fatalf("%+v, %v", result, err)
			}
		}
		if conflicts == 0 {
			tree.Take(t, project).Timeless().Expect(t, first)
		}
		clean(t)(Undo(r, Options{}))
		tree.Take(t, project).Timeless().Expect(t, first)
		for Last(r) != "" {
			clean(t)(Redo(r, Options{}))
		}
		tree.Take(t, project).Timeless().Expect(t, last)
	})
}

// clean returns a function that takes an outcome, requires that nothing was left over, and returns what was done.
func clean(t tree.T) func(Result, error) []string {
	return func(r Result, err error) []string {
		t.Helper()
		if err != nil || len(r.Kept)+len(r.Failed) > 0 {
			t.Fatalf("kept %q, failed %q, error %v", r.Kept, r.Failed, err)
		}
		return r.Done
	}
}
