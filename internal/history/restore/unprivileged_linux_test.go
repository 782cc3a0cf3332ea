package restore

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/test/fixture/tree"
)

// Modes stop everyone but root, so root does this test as nobody.
func TestUndoGetsPastModesThatLockTheUserOut(t *testing.T) {
	if os.Geteuid() == 0 {
		runtime.LockOSThread()
		const nobody = 65534
		must(t, unix.Setfsuid(nobody))
		t.Cleanup(func() { _ = unix.Setfsuid(0) })
	}
	s := start(t, files{"d/e/f": "1", "secret": "2", "gone": "3", "cache/x": "4"})
	must(t, os.Chmod(s.Path("cache"), 0o555))
	first := tree.Take(t, s.Project)
	s.Write("d/e/f", "guest")
	s.Write("new/deep/file", "guest")
	s.Chmod("secret", 0o200)
	s.Write("secret", "guest")
	s.Chmod("gone", 0)
	s.Remove("gone")
	s.Chmod("cache", 0o755)
	s.Remove("cache")
	for _, name := range []string{"d/e/f", "d/e", "d", "new/deep", "new", "."} {
		s.Chmod(name, 0)
	}
	clean(t)(Undo(s.Stop(), Options{}))
	tree.Take(t, s.Project).Expect(t, first)
	must(t, os.Chmod(filepath.Join(s.Project, "cache"), fs.ModePerm))
}
