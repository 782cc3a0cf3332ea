package share_test

import (
	"flag"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wire/fsproto"
	"github.com/jetable/jetable/test/fixture/memory"
)

func TestMain(m *testing.M) {
	syscall.Umask(0o022)
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	_ = flag.Set("rapid.nofailfile", "true")
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/signal.NotifyContext.func1"))
}

// Any operations do the same live, in review and on a plain folder. Then apply
// gives the host the plain folder's tree, and undo gives it the first one back.
func TestAnyOperations(t *testing.T) {
	memory.Use(t)
	first := []string{"a/a=1", "a/b/c=22", "a/c->../b", "b=333", "c/", ".vscode/tasks.json={}", "a/.envrc=x"}
	t.Run("with hard links", rapid.MakeCheck(func(t *rapid.T) {
		runOperations(t, first[:5], []string{"a", "b", "c"}, true)
	}))
	t.Run("with held names", rapid.MakeCheck(func(t *rapid.T) {
		runOperations(t, first, []string{"a", "b", ".vscode", "tasks.json", ".envrc"}, false)
	}))
}

func runOperations(t *rapid.T, first, names []string, links bool) {
	plain := plant(t, tempDir(t), first...)
	guests := map[string]*guest{"live": start(t, share.Folder{}, first...), "review": start(t, share.Folder{Review: true}, first...)}
	before := map[string]tree{}
	for name, g := range guests {
		before[name] = treeOf(t, g.host, true)
	}
	for range rapid.IntRange(1, 40).Draw(t, "operations") {
		req, ok := drawRequest(t, plain, names, links)
		if !ok {
			continue
		}
		want := perform(plain, req)
		for name, g := range guests {
			if _, err := g.call(req); (err == nil) != (want == nil) {
				t.Fatalf("%s: %+v gave %v, and on a plain folder %v", name, req, err, want)
			}
		}
	}
	after := treeOf(t, plain, false)
	treeOf(t, guests["review"].host, true).mustEqual(t, "the host during review", before["review"])
	for name, g := range guests {
		g.view().mustEqual(t, name+": the guest's view", after)
		g.stop()
		mustRestore(t, restore.Apply, g)
		treeOf(t, g.host, false).mustEqual(t, name+": the host after apply", after)
		mustRestore(t, restore.Undo, g)
		treeOf(t, g.host, true).mustEqual(t, name+": the host after undo", before[name])
	}
}

func mustRestore(t tester, do func(*receipt.Receipt, restore.Options) (restore.Result, error), g *guest) {
	t.Helper()
	if result, err := do(g.receipt, restore.Options{}); err != nil || len(result.Kept)+len(result.Failed) > 0 {
		t.Fatalf("%+v, %v", result, err)
	}
}

// drawRequest draws a request that a kernel might send, given the state of dir.
func drawRequest(t *rapid.T, dir string, names []string, links bool) (fsproto.Request, bool) {
	paths := slices.Sorted(maps.Keys(treeOf(t, dir, false)))
	infos, dirs := map[string]fs.FileInfo{}, []string{"."}
	for _, path := range paths {
		if infos[path], _ = os.Lstat(filepath.Join(dir, path)); infos[path].IsDir() {
			dirs = append(dirs, path)
		}
	}
	fresh := fsproto.Join(rapid.SampledFrom(dirs).Draw(t, "folder"), rapid.SampledFrom(names).Draw(t, "name"))
	if len(paths) == 0 {
		return create(fresh), true
	}
	old := rapid.SampledFrom(paths).Draw(t, "path")
	info := infos[old]
	modifying := func(req fsproto.Request, ok bool) (fsproto.Request, bool) {
		for _, path := range paths {
			if os.SameFile(infos[path], info) {
				req.To += path + "\x00"
			}
		}
		return req, ok
	}
	switch rapid.SampledFrom([]string{"rename", "rename", "write", "remove", "create", "mkdir", "link", "truncate", "chmod", "symlink"}).Draw(t, "op") {
	case "create":
		return create(fresh), true
	case "mkdir":
		return mkdir(fresh), true
	case "symlink":
		return symlink(fresh, old), true
	case "link":
		return link(old, fresh), links
	case "rename":
		return rename(old, fresh), infos[fresh] == nil || !os.SameFile(info, infos[fresh])
	case "write":
		req := write(old, rapid.StringMatching("[a-z]{1,5}").Draw(t, "data"))
		req.Offset = rapid.Int64Range(0, 8).Draw(t, "offset")
		return modifying(req, info.Mode().IsRegular())
	case "truncate":
		return modifying(truncate(old, rapid.Int64Range(0, 8).Draw(t, "size")), info.Mode().IsRegular())
	case "chmod":
		return modifying(chmod(old, rapid.SampledFrom([]uint32{0o700, 0o755, 0o777}).Draw(t, "mode")), info.Mode().Type() != fs.ModeSymlink)
	}
	if info.IsDir() {
		return rmdir(old), true
	}
	return unlink(old), true
}

// perform does what a request asks on a plain folder.
func perform(dir string, req fsproto.Request) error {
	path, to := filepath.Join(dir, req.Path), filepath.Join(dir, req.To)
	switch {
	case req.Op == fsproto.OpRename:
		return syscall.Rename(path, to)
	case req.Op == fsproto.OpLink:
		return os.Link(path, to)
	case req.Op == fsproto.OpRemove:
		return os.Remove(path)
	case req.Flags == fsproto.FlagSize:
		return os.Truncate(path, req.Size)
	case req.Flags == fsproto.FlagMode:
		return os.Chmod(path, fs.FileMode(req.Mode))
	case req.Mode&fsproto.TypeMask == fsproto.TypeDir:
		return os.Mkdir(path, 0o755)
	case req.Mode&fsproto.TypeMask == fsproto.TypeSymlink:
		return os.Symlink(string(req.Data), path)
	}
	flags := os.O_WRONLY
	if req.Op == fsproto.OpCreate {
		flags |= os.O_CREATE | os.O_EXCL
	}
	file, err := os.OpenFile(path, flags, 0o644)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteAt(req.Data, req.Offset)
	return err
}
