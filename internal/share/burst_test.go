package share_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

func with(flags uint16, req fsproto.Request) fsproto.Request {
	req.Flags |= flags
	return req
}

func filled(path, data string) fsproto.Request {
	req := with(fsproto.FlagMtime, create(path))
	req.Data, req.Mtime = []byte(data), 1e18
	return req
}

func TestAFileMadeWithItsContentFollowsItsRule(t *testing.T) {
	g := start(t, share.Folder{GuestOnly: []string{"own"}}, ".env=secret", ".git/HEAD=ref: refs/heads/main\n")
	for _, path := range []string{"live", ".envrc", "own"} {
		if attr := g.must(filled(path, path)).Attr; attr.Mtime != 1e18 || attr.Size != int64(len(path)) {
			t.Errorf("%s has %+v", path, attr)
		}
	}
	g.must(filled(".git/config", "[core]\n\tbare = false\n\tpager = evil\n"))
	g.refuses(nil, filled(".env", "x"), filled("live", "again"))
	g.holds(".envrc", ".git/config")
	g.hostHas("live=live", ".env=secret", ".git/HEAD=ref: refs/heads/main\n", ".git/config=[core]\n\tbare = false\n")
}

func TestTheRecordHasAFileAsItWasMade(t *testing.T) {
	g := start(t, share.Folder{})
	g.must(filled("new", "the sandbox's\n"))
	plant(t, g.host, "new=the user's\n")
	g.stop()
	record, err := g.receipt.Record(g.receipt.Content(), g.host)
	check(t, err)
	if text, err := record.Paths["new"].Last(false).After.Bytes(99); err != nil || string(text) != "the sandbox's\n" {
		t.Errorf("%q, %v", text, err)
	}
}

func TestWhatFollowsARefusedCreateSparesTheUsersFile(t *testing.T) {
	g := start(t, share.Folder{}, "theirs=1", "other=2")
	g.refuses(syscall.EEXIST, filled("theirs", "x"))
	for _, req := range []fsproto.Request{write("theirs", "x"), chmod("theirs", 0), rename("theirs", "other"), write("other", "x"), unlink("other"), unlink("theirs")} {
		g.refuses(syscall.EIO, with(fsproto.FlagUnborn, req))
	}
	g.hostHas("theirs=1", "other=2")
	g.must(unlink("theirs"), create("theirs"), with(fsproto.FlagUnborn, write("theirs", "3")))
	g.hostHas("theirs=3", "other=2")
}

func TestARefusalOutlastsManyOthers(t *testing.T) {
	g := start(t, share.Folder{}, "theirs=1")
	g.refuses(syscall.EEXIST, create("theirs"))
	for i := range 1 << 12 {
		g.refuses(syscall.ENOENT, create("missing/"+strconv.Itoa(i)))
	}
	g.refuses(syscall.EIO, with(fsproto.FlagUnborn, write("theirs", "x")))
	g.hostHas("theirs=1")
	g.must(unlink("theirs"), create("theirs"), with(fsproto.FlagUnborn, write("theirs", "2")))
}

func TestAFolderWithHeldFilesBelowItIsNotVacant(t *testing.T) {
	g := start(t, share.Folder{}, "a/b/")
	g.must(create("a/b/.envrc"))
	check(t, os.RemoveAll(filepath.Join(g.host, "a")))
	if g.must(mkdir("a")).Flags&fsproto.Vacant != 0 || g.must(mkdir("c")).Flags&fsproto.Vacant == 0 {
		t.Error("the guest would take a/b for empty, or c for not")
	}
}

func TestAFolderThatWasWalkedIsCheckedAgain(t *testing.T) {
	top := plant(t, tempDir(t), "project/a/b/file=1", "private/b/file="+secret, "outside/b/file="+secret)
	in := func(name string) string { return filepath.Join(top, name) }
	g := startWith(t, share.Config{Folders: []share.Folder{{Host: in("project")}}, Private: []string{in("private")}})
	g.must(read("a/b/file"), read("a/b/file"))
	check(t, os.Rename(in("project/a"), in("project/moved")))
	for _, target := range []string{"moved", "../outside"} {
		check(t, os.Symlink(target, in("project/a")))
		g.refuses(nil, read("a/b/file"))
		check(t, os.Remove(in("project/a")))
	}
	check(t, os.Rename(in("private"), in("project/a")))
	g.refuses(nil, read("a/b/file"))
}

func TestALargeFileIsSavedWhileOthersAreServed(t *testing.T) {
	for name, edited := range map[string]bool{"left alone": false, "edited meanwhile": true} {
		t.Run(name, func(t *testing.T) {
			large := make([]byte, journal.Large+1)
			_, _ = rand.NewChaCha8([32]byte{}).Read(large)
			g := start(t, share.Folder{}, "small=1", "large="+string(large))
			change := with(fsproto.FlagPatient, write("large", "changed"))
			if _, err := g.call(change); fsproto.ErrnoOf(err) != fsproto.EAGAIN {
				t.Fatalf("the write gave %v", err)
			}
			g.must(read("small"), write("small", "2"))
			g.await("", func(m fsproto.Message) bool { return m.Kind == fsproto.Ready })
			if edited {
				large = append(large, "more"...)
				plant(t, g.host, "large="+string(large))
			}
			g.must(change, change)
			g.stop()
			mustRestore(t, restore.Undo, g)
			if now, err := os.ReadFile(filepath.Join(g.host, "large")); err != nil || !bytes.Equal(now, large) {
				t.Errorf("undo did not bring it back: %v", err)
			}
		})
	}
}
