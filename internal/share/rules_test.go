package share_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

// everything returns each kind of request that names path.
func everything(path string) []fsproto.Request {
	return append(changing(path), read(path), list(path))
}

func changing(path string) []fsproto.Request {
	return []fsproto.Request{
		write(path, "x"), truncate(path, 0), chmod(path, 0o777), unlink(path), rmdir(path), create(path), mkdir(path),
		symlink(path, "x"), rename(path, "new"), rename("file", path), link(path, "new"), link("file", path),
	}
}

func TestNoPathLeadsOutOfTheFolder(t *testing.T) {
	top := plant(t, tempDir(t), "outside/secret=s", "project/file=f", "project/dir/", "project/up->../outside")
	g := start(t, share.Folder{Host: filepath.Join(top, "project")})
	outside := filepath.Join(top, "outside")
	before := treeOf(t, outside, true)
	g.must(symlink("abs", outside), symlink("direct", filepath.Join(outside, "secret")))
	for _, path := range []string{"../outside/secret", "dir/../../outside/secret", outside + "/secret", "up/secret", "abs/secret", "up/new", ""} {
		g.refuses(nil, append(everything(path), stat(path))...)
	}
	g.refuses(nil, read("direct"), write("direct", "x"), truncate("direct", 0), chmod("direct", 0o777), list("abs"))
	g.must(link("direct", "twin"), fsproto.Request{Op: fsproto.OpSetAttr, Path: "direct", Flags: fsproto.FlagMtime})
	g.refuses(nil, read("twin"), rmdir("."), rename(".", "x"), rename("dir", "."), fsproto.Request{Op: fsproto.OpStat, Path: ".", Folder: 1})
	treeOf(t, outside, true).mustEqual(t, "outside", before)
}

func TestAHardLinkDoesNotCarryWritesOut(t *testing.T) {
	top := plant(t, tempDir(t), "store/package=original", "project/.envrc=safe")
	project := filepath.Join(top, "project")
	check(t, os.Link(filepath.Join(top, "store/package"), filepath.Join(project, "package")))
	check(t, os.Link(filepath.Join(project, ".envrc"), filepath.Join(project, "alias")))
	g := start(t, share.Folder{Host: project})
	padded, vouched := write("package", "O"), write("alias", "evil")
	padded.To, vouched.To = "package\x00package\x00", ".envrc\x00"
	g.must(padded, vouched)
	g.hostHas("package=Original", "alias=evil", ".envrc=safe")
	treeOf(t, filepath.Join(top, "store"), false).mustEqual(t, "the store", expect(t, "package=original"))
}

func TestNoDevicesAndNoSetuid(t *testing.T) {
	g := start(t, share.Folder{}, "file=", "old=")
	check(t, syscall.Chmod(filepath.Join(g.host, "old"), 0o4644))
	g.refuses(syscall.EPERM, fsproto.Request{Op: fsproto.OpCreate, Path: "null", Mode: syscall.S_IFCHR | 0o666})
	g.must(chmod("file", 0o6644), write("old", "x"), fsproto.Request{Op: fsproto.OpCreate, Path: "new", Mode: fsproto.TypeFile | 0o4644})
	g.hostHas("file=", "old=x", "new=")
}

func TestAPipeStaysInTheGuest(t *testing.T) {
	g := start(t, share.Folder{}, "dir/", "file=x")
	g.must(fsproto.Request{Op: fsproto.OpCreate, Path: "dir/pipe", Mode: fsproto.TypePipe | 0o600}, rename("dir", "moved"))
	if attr := g.must(rename("moved/pipe", "file")).Attr; attr.Type() != fsproto.TypePipe {
		t.Errorf("mode %o", attr.Mode)
	}
	g.hostHas("moved/")
	g.holds()
}

func TestReadOnly(t *testing.T) {
	g := start(t, share.Folder{ReadOnly: true}, "file=f", "other=o")
	for _, path := range []string{"other", "absent", ".env", ".envrc"} {
		g.refuses(syscall.EROFS, changing(path)...)
	}
	g.sees("file=f", "other=o")
	g.hostHas("file=f", "other=o")
}

func TestHidden(t *testing.T) {
	for _, review := range []bool{false, true} {
		files := []string{"file=f", ".env.example=e", "dir/.env=s", "keys/id=s", "conf/token=s"}
		g := start(t, share.Folder{Review: review, Hide: []string{"keys", "conf/token"}}, files...)
		for _, path := range []string{"dir/.env", "keys", "conf/token"} {
			g.refuses(syscall.EACCES, append(everything(path), stat(path))...)
		}
		for _, path := range []string{"keys/id", "keys/absent"} { // and the two cannot be told apart
			g.refuses(syscall.ENOENT, append(everything(path), stat(path))...)
		}
		g.refuses(syscall.EACCES, rename("conf", "open"), rename("dir", "other"))
		g.must(mkdir("empty"))
		g.refuses(syscall.ENOTEMPTY, rmdir("dir"), rename("empty", "conf"))
		g.must(rmdir("empty"))
		g.sees("file=f", ".env.example=e", "dir/", "conf/")

		g.must(create(".env"), write(".env", "mine")) // where the host has none, the guest may have its own
		g.holds(".env")
		g.hostHas(files...)
	}
}

func TestHeld(t *testing.T) {
	first := []string{".git/hooks/", ".git/HEAD=ref", ".envrc=old", "file=f"}
	g := start(t, share.Folder{}, first...)
	g.must(create(".git/hooks/pre-commit"), write(".git/hooks/pre-commit", "evil"), write(".envrc", "new"))
	g.must(mkdir("x"), mkdir("x/hooks"), create("x/hooks/post-checkout"), mkdir("sub"), rename("x", "sub/.git"))
	g.must(mkdir("other"), symlink("other/.git", "../sub"), create(".ENVRC"))
	g.refuses(syscall.EXDEV, link(".envrc", "alias"), link("file", ".git/hooks/pre-push"))
	if data := g.must(read(".envrc")).Data; string(data) != "new" {
		t.Errorf("the guest reads %q", data)
	}
	for path, file := range treeOf(t, g.host, false) {
		if strings.Contains(path, "hooks/") || path == "other/.git" || path == ".ENVRC" || strings.Contains(file, "new") {
			t.Errorf("the host has %s: %s", path, file)
		}
	}
}

func TestAFolderThatKeepsHeldFilesComesBack(t *testing.T) {
	g := start(t, share.Folder{}, "dir/.envrc=e", "dir/file=f")
	g.must(unlink("dir/.envrc"), unlink("dir/file"), rmdir("dir"))
	g.sees()
	g.must(mkdir("dir"), create("dir/new"))
	g.sees("dir/new=")
	g.hostHas("dir/.envrc=e", "dir/new=")
	g.holds("dir/.envrc")
}

func TestTheSafePartOfAGitConfigReachesTheHost(t *testing.T) {
	g := start(t, share.Folder{})
	save := func(text string) {
		g.must(create(".git/config.lock"), write(".git/config.lock", text), rename(".git/config.lock", ".git/config"))
	}
	g.must(mkdir(".git"))
	save("[core]\n\tbare = false\n")
	g.holds()
	save("[core]\n\tbare = false\n\tfsmonitor = evil\n[branch \"main\"]\n\trebase = true\n")
	g.holds(".git/config")
	config, err := os.ReadFile(filepath.Join(g.host, ".git/config"))
	if err != nil || strings.Contains(string(config), "evil") || !strings.Contains(string(config), "rebase") {
		t.Errorf("the host has %q, %v", config, err)
	}
	if changes, err := g.receipt.HeldChanges(); err != nil || changes[0].Edited {
		t.Errorf("the projection counts as the user's edit: %+v, %v", changes, err)
	}
	g.must(unlink(".git/config"), rmdir(".git"))
	g.hostHas()
	g.holds()
}

func TestGuestOnly(t *testing.T) {
	g := start(t, share.Folder{GuestOnly: []string{"node_modules"}}, "app/node_modules/host=h", "app/file=f")
	g.sees("app/file=f")
	if attr := g.must(mkdir("app/node_modules")).Attr; attr.Mode&fsproto.GuestOnly == 0 {
		t.Errorf("mode %o", attr.Mode)
	}
	g.must(create("app/node_modules/host"), mkdir("temp"), create("temp/built"), rename("temp", "node_modules"))
	g.sees("app/file=f", "app/node_modules/host=", "node_modules/built=")
	g.holds()
	g.must(rename("app", "moved"))
	g.hostHas("app/node_modules/host=h", "moved/file=f")
}

func TestAPlainFolderHasNoRulesAndNoEvents(t *testing.T) {
	g := start(t, share.Folder{Plain: true}, ".env=s")
	g.must(create(".envrc"))
	g.sees(".env=s", ".envrc=")
	g.hostHas(".env=s", ".envrc=")
	if changes, err := g.receipt.Changes(); err != nil || len(changes)+len(g.events) > 0 {
		t.Errorf("changes %v, events %v, %v", changes, g.events, err)
	}
}

func TestEventsNameWhatWasAskedFor(t *testing.T) {
	extra := plant(t, tempDir(t), "notes=n")
	g := startWith(t, share.Config{Folders: []share.Folder{{}, {Host: extra}}}, "a/read=r", "a/unread=u", ".env=s")
	walk, other := list("."), read("notes")
	walk.Size, other.Folder = 1000, 1
	g.must(walk, read("a/read"), read("a/read"), stat("a/unread"), other)
	if len(g.listings) != 2 {
		t.Errorf("got %d listings, want the subfolder's too", len(g.listings))
	}
	var got []string
	for _, e := range g.events {
		if e.Read != nil {
			got = append(got, e.Read.Path)
		} else {
			got = append(got, "hidden "+e.Hidden.Path)
		}
	}
	if want := []string{"hidden .env", "a/read", filepath.Join(extra, "notes")}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnotherNameDoesNotHideARead(t *testing.T) {
	g := start(t, share.Folder{GuestOnly: []string{"only"}}, "linked=1", "dir/moved=2", "held=3", "deleted=4", "kept=5", "unread=6")
	g.must(link("linked", "a"), read("a"), unlink("a"))
	g.must(rename("dir", "b"), rename("b/moved", "b/c"), read("b/c"))
	g.must(rename("held", ".envrc"), rename(".envrc", "d"), read("d"))
	g.must(rename("kept", "only"), read("only"), rename("only", "kept"))
	g.must(rename("deleted", "e"))
	g.must(fsproto.Request{Op: fsproto.OpRead, Size: 1, Handle: g.must(unlink("e")).Handle})
	g.must(rename("unread", "f"), create("temporary"), rename("temporary", "f"), read("f"))
	var got []string
	for _, e := range g.events {
		got = append(got, e.Read.Path)
	}
	if want := strings.Fields("a linked b/c dir/moved d held kept e deleted f"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestACopyOfASparseFileIsSparse(t *testing.T) {
	const size = 1 << 28
	g := start(t, share.Folder{}, "deleted=", ".envrc=")
	check(t, errors.Join(os.Truncate(filepath.Join(g.host, "deleted"), size), os.Truncate(filepath.Join(g.host, ".envrc"), size)))
	toDeleted := write("", "x")
	toDeleted.Handle = g.must(unlink("deleted")).Handle
	for _, req := range []fsproto.Request{write(".envrc", "x"), toDeleted} {
		if attr := g.must(req).Attr; attr.Size != size || attr.Blocks*512 > size/8 {
			t.Errorf("%q has %d bytes in %d blocks", req.Path, attr.Size, attr.Blocks)
		}
	}
}

func TestADeletedFileLivesOnWithoutHarmingItsUndo(t *testing.T) {
	g := start(t, share.Folder{}, "file=original")
	on := func(handle uint64, req fsproto.Request) fsproto.Request {
		req.Handle = handle
		return req
	}
	handle := g.must(unlink("file")).Handle
	g.must(create("file"), on(handle, write("", "O")), on(handle, truncate("", 4)))
	if data := g.must(on(handle, read(""))).Data; string(data) != "Orig" {
		t.Errorf("read %q", data)
	}
	g.hostHas("file=")
	g.must(fsproto.Request{Op: fsproto.OpRelease, Handle: handle})
	g.refuses(syscall.ESTALE, on(handle, read("")))
	g.stop()
	mustRestore(t, restore.Undo, g)
	g.hostHas("file=original")
}

func TestAWriteFailsWhenItCannotBeJournalled(t *testing.T) {
	g := start(t, share.Folder{}, "file=original")
	check(t, os.RemoveAll(g.receipt.Dir))
	check(t, os.WriteFile(g.receipt.Dir, nil, 0o600))
	g.refuses(nil, write("file", "x"), truncate("file", 0), unlink("file"), create(".envrc"))
	check(t, os.Remove(g.receipt.Dir))
	g.hostHas("file=original")
}

func TestPrivateFoldersStayHiddenWhateverIsShown(t *testing.T) {
	home := plant(t, tempDir(t), "file=f", "state/jetable/key=s")
	g := startWith(t, share.Config{Folders: []share.Folder{{Host: home, Show: []string{"*"}}}, Private: []string{home + "/state/jetable"}})
	g.refuses(nil, slices.Concat(everything("state/jetable"), everything("state/jetable/key"), []fsproto.Request{rename("state", "moved")})...)
	g.sees("file=f", "state/")
}

func TestASymlinkOnTheWayToAPrivateFolderStays(t *testing.T) {
	home := plant(t, tempDir(t), "file=f", ".config->links/config", "links/config->../dotfiles", "dotfiles/jetable/config.toml=s")
	g := startWith(t, share.Config{Folders: []share.Folder{{Host: home}}, Private: []string{home + "/.config/jetable"}})
	g.refuses(nil, slices.Concat(changing(".config"), changing("links/config"), []fsproto.Request{rename("links", "moved")})...)
	g.sees("file=f", ".config->links/config", "links/config->../dotfiles", "dotfiles/")
}

func TestAFolderInsideAnotherKeepsItsOwnRules(t *testing.T) {
	outer := plant(t, tempDir(t), "file=f", "lib/vendor/code=c")
	g := startWith(t, share.Config{Folders: []share.Folder{{Host: outer}, {Host: outer + "/lib/vendor", ReadOnly: true}}})
	g.refuses(nil, slices.Concat(changing("lib/vendor"), everything("lib/vendor/code"), []fsproto.Request{rename("lib", "moved")})...)
	g.sees("file=f", "lib/vendor/")
	g.hostHas("file=f", "lib/vendor/code=c")
}
