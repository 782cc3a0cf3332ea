package restore

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/test/fixture/folding"
	"github.com/jetable/jetable/test/fixture/standin"
	"github.com/jetable/jetable/test/fixture/tree"
)

const composed, decomposed = "caf\u00e9", "cafe\u0301"

// startFolding starts in a folder that ignores case.
func startFolding(t *testing.T) *standin.Sandbox {
	project, _ := folding.Mount(t)
	tree.Write(t, project, files{"Foo": "1", "other": "22", "Dir/Deep/x": "333", composed: "4444"})
	return standin.Start(t, t.TempDir(), receipt.Header{Project: project})
}

func changesOf(t *testing.T, r *receipt.Receipt) (words string) {
	changes, err := r.Changes()
	must(t, err)
	for _, c := range changes {
		words += fmt.Sprintf("%s %s>%s;", c.Kind, c.From, c.Path)
		if c.Undone || c.Edited {
			t.Errorf("%+v", c)
		}
	}
	return words
}

func TestUndoWhereCaseIsIgnored(t *testing.T) {
	for name, c := range map[string]struct {
		do      func(*standin.Sandbox)
		changes string
	}{
		"by way of another name": {func(s *standin.Sandbox) { s.Rename("Foo", "t"); s.Rename("t", "foo") }, "renamed Foo>foo;"},
		"in one step":            {func(s *standin.Sandbox) { s.Rename("Foo", "foo") }, "renamed Foo>foo;"},
		"accents":                {func(s *standin.Sandbox) { s.Rename(composed, "t"); s.Rename("t", decomposed) }, "renamed " + composed + ">" + decomposed + ";"},
		"a folder":               {func(s *standin.Sandbox) { s.Rename("Dir", "t"); s.Rename("t", "dir") }, "renamed Dir/Deep/x>dir/Deep/x;"},
		"a folder in one step":   {func(s *standin.Sandbox) { s.Rename("Dir", "DIR"); s.Write("dir/new", "5") }, "renamed Dir/Deep/x>DIR/Deep/x;created >DIR/new;"},
		"made again":             {func(s *standin.Sandbox) { s.Remove("Foo"); s.Write("FOO", "new") }, "created >FOO;deleted >Foo;"},
		"a folder for a file":    {func(s *standin.Sandbox) { s.Remove("Foo"); s.Write("foo/x", "new") }, "deleted >Foo;created >foo/x;"},
		"written by two names":   {func(s *standin.Sandbox) { s.Write("foo", "new"); s.Write("Foo", "newer"); s.Write("FOO", "newest") }, "modified >Foo;"},
		"removed by another":     {func(s *standin.Sandbox) { s.Remove("dir/deep/X") }, "deleted >Dir/Deep/x;"},
		"replaced by another":    {func(s *standin.Sandbox) { s.Rename("other", "foo") }, "modified >Foo;deleted >other;"},
	} {
		t.Run(name, func(t *testing.T) {
			s := startFolding(t)
			first := tree.Take(t, s.Project)
			turn := s.Turn(func() { c.do(s) })
			result, err := Rewind(s.Receipt(), turn.From, Options{})
			expectKept(t, result, err)
			tree.Take(t, s.Project).Expect(t, first)
			s.Stop()

			s = startFolding(t)
			first = tree.Take(t, s.Project)
			c.do(s)
			r, last := s.Stop(), tree.Take(t, s.Project)
			if got := changesOf(t, r); got != c.changes {
				t.Errorf("the changes are %q", got)
			}
			for _, options := range []Options{{}, {}, {Force: true}} {
				result, err = Undo(r, options)
				expectKept(t, result, err)
				tree.Take(t, s.Project).Expect(t, first)
			}
			result, err = Redo(r, Options{})
			expectKept(t, result, err)
			tree.Take(t, s.Project).Expect(t, last)
		})
	}
}

func TestUndoKeepsTheUsersFileOfAnotherSpelling(t *testing.T) {
	s := startFolding(t)
	s.Remove("Foo")
	s.Rename("other", "OTHER")
	r := s.Stop()
	edit(t, s, "foo", "the user")
	edit(t, s, "OTHER", "the user")
	result, err := Undo(r, Options{})
	expectKept(t, result, err, "OTHER", "foo", "other")
	expectFiles(t, s, files{"foo": "the user", "OTHER": "the user"})
}

func TestApplyWhereCaseIsIgnored(t *testing.T) {
	s := startFolding(t)
	first := tree.Take(t, s.Project)
	for name, content := range (files{
		"Foo": standin.Deleted, "foo": "1", "Dir": standin.Deleted, "Dir/Deep": standin.Deleted, "Dir/Deep/x": standin.Deleted,
		"dir/": "", "dir/Deep/": "", "dir/Deep/x": "333", "dir/new": "5", "OTHER": "edited", "Twin": "upper", "twin": "lower",
	}) {
		s.Hold(name, content)
	}
	r := s.Stop()
	if got, want := changesOf(t, r), "deleted >Dir/Deep/x;deleted >Foo;modified >OTHER;created >Twin;created >dir/Deep/x;created >dir/new;created >foo;created >twin;"; got != want {
		t.Errorf("the changes are %q", got)
	}
	result, err := Apply(r, Options{})
	expectKept(t, result, err, "twin")
	expectFiles(t, s, files{"foo": "1", "dir/Deep/x": "333", "dir/new": "5", "other": "edited", "Twin": "upper"})
	entries, _ := filepath.Glob(s.Path("[A-Zd-z]*"))
	if want := fmt.Sprint([]string{s.Path("Twin"), s.Path("dir"), s.Path("foo"), s.Path("other")}); fmt.Sprint(entries) != want {
		t.Error(entries)
	}
	result, err = Undo(r, Options{})
	expectKept(t, result, err)
	tree.Take(t, s.Project).Expect(t, first)
	if _, err := os.Stat(s.Path("twin")); err == nil {
		t.Error("a file that was applied is left")
	}
}

// A server's change is guarded by its name, and the rules cannot tell what a short one stands for.
func TestApplyTakesNoShortName(t *testing.T) {
	for _, options := range []Options{{}, {Force: true}} {
		s := startFolding(t)
		tree.Write(t, s.Project, files{".env": "key", ".vscode/": "", "notes~1": "old"})
		for name, content := range (files{
			"ENV~1": "evil", "VSCODE~1/tasks.json": "evil", ".claude/": "", "CLAUDE~1/settings.json": "evil", "notes~1": "new", "more~1/x": "new",
		}) {
			s.Hold(name, content)
		}
		result, err := Apply(s.Stop(), options)
		expectKept(t, result, err, ".env", ".vscode/tasks.json", "CLAUDE~1/settings.json")
		expectFiles(t, s, files{".env": "key", "notes~1": "new", "more~1/x": "new"})
		if taken, _ := filepath.Glob(s.Path(".*/*.json")); len(taken) > 0 {
			t.Error(taken)
		}
	}
}
