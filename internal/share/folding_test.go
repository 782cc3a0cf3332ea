package share_test

import (
	"syscall"
	"testing"

	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/test/fixture/folding"
)

func TestAShortNameGetsRoundNoRule(t *testing.T) {
	dir, _ := folding.Mount(t)
	g := start(t, share.Folder{Host: plant(t, dir, ".env=secret", ".envrc=mine", ".vscode/tasks.json=mine", "file=1", "NOTES~1=own")})
	before := treeOf(t, dir, false)
	g.refuses(syscall.EACCES, read(".ENV"), read("ENV~1"), stat("env~1"), write("ENVRC~1", "x"), rename("file", "ENVRC~1"), unlink("ENVRC~1"),
		write("VSCODE~1/tasks.json", "x"), create("VSCODE~1/launch.json"), list("VSCODE~1"))
	g.must(read("NOTES~1"), create("NEW~1"), write("NEW~1", "x"), unlink("NEW~1"))
	treeOf(t, dir, false).mustEqual(t, "the host", before)
}

func TestAHostEditThatRaisesNoEventArrives(t *testing.T) {
	dir, backing := folding.Mount(t)
	g := start(t, share.Folder{Host: plant(t, dir, "src/a=1")})
	g.view()
	plant(t, backing, "src/a=22", "new=333")
	g.await("src/a", sized(2))
	g.await("new", sized(3))
}

func TestAChangeOfCaseIsTakenBackOrApplied(t *testing.T) {
	for _, review := range []bool{false, true} {
		dir, _ := folding.Mount(t)
		g := start(t, share.Folder{Host: plant(t, dir, "Foo=1", "Bar=22", "Dir/x=333"), Review: review})
		before := treeOf(t, dir, false)
		g.must(rename("Foo", "t"), rename("t", "foo"), rename("Bar", "bar"))
		want := []string{"foo=1", "bar=22", "Dir/x=333"}
		if review {
			g.refuses(syscall.ENOTEMPTY, rename("Dir", "dir"))
		} else {
			g.must(rename("Dir", "dir"))
			want[2] = "dir/x=333"
		}
		g.stop()
		result, err := restore.Apply(g.receipt, restore.Options{})
		if check(t, err); len(result.Kept)+len(result.Failed) > 0 {
			t.Errorf("%+v", result)
		}
		treeOf(t, dir, false).mustEqual(t, "renamed", treeOf(t, plant(t, t.TempDir(), want...), false))
		_, err = restore.Undo(g.receipt, restore.Options{})
		check(t, err)
		treeOf(t, dir, false).mustEqual(t, "undone", before)
	}
}
