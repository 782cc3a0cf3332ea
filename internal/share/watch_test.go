package share_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

func sized(size int64) func(fsproto.Message) bool {
	return func(m fsproto.Message) bool {
		return m.Attr.Mode != 0 && m.Attr.Size == size && m.Flags&fsproto.Content != 0
	}
}

// pause gives the watcher time for a round.
func pause() { time.Sleep(100 * time.Millisecond) }

func gone(m fsproto.Message) bool { return m.Attr.Mode == 0 }

func TestHostChangesReachTheGuest(t *testing.T) {
	for name, watches := range map[string]int{"watched": 0, "past the watch limit": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := startWith(t, share.Config{Folders: []share.Folder{{}}, MaxWatches: watches}, "src/a=1", "src/b=1", "dist/old=1")
			g.view()
			host := func(path string) string { return filepath.Join(g.host, path) }

			plant(t, g.host, "src/a=22", "src/new=333", "src/.env=s")
			check(t, os.Remove(host("src/b")))
			g.await("src/a", sized(2))
			g.await("src/new", sized(3))
			g.await("src/b", gone)
			g.await("src", func(m fsproto.Message) bool { return m.Flags == fsproto.Partial })

			check(t, os.RemoveAll(host("dist")))
			plant(t, g.host, "dist/fresh=1")
			g.entries("dist") // as the guest would, if it heard of the deletion
			plant(t, g.host, "dist/fresh=4444")
			g.await("dist/fresh", sized(4))

			g.must(rename("dist", "moved"), mkdir("made"))
			plant(t, g.host, "moved/fresh=55555", "made/file=1")
			g.await("moved/fresh", sized(5))
			g.await("made/file", sized(1))
			g.mu.Lock()
			defer g.mu.Unlock()
			for _, m := range g.changes {
				if filepath.Base(m.Path) == ".env" {
					t.Errorf("the guest heard of %s", m.Path)
				}
			}
		})
	}
}

func TestTheGuestsOwnChangesDoNotComeBack(t *testing.T) {
	g := start(t, share.Folder{}, "dir/")
	g.view()
	unlinkOne := unlink("dir/a")
	unlinkOne.Data = []byte("dir/c\x00")
	g.must(create("dir/a"), write("dir/a", "x"), link("dir/a", "dir/c"), unlinkOne)
	g.must(create("dir/d"), rename("dir/d", "dir/b"), chmod("dir/b", 0o600), create(".envrc"))
	for size, content := range []string{"", "1"} { // the first notice may share a batch with the echoes
		plant(t, g.host, "marker="+content)
		g.await("marker", sized(int64(size)))
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, m := range g.changes {
		if m.Flags&fsproto.Quiet == 0 && m.Path != "marker" {
			t.Errorf("heard of %s", m.Path)
		}
	}
}

// While the guest does not read, the host cannot take events, and the kernel's queue overflows.
func TestNoChangeIsLostInAFlood(t *testing.T) {
	g := start(t, share.Folder{}, "a=", "b=", "quiet/file=")
	g.view()
	g.mu.Lock()
	for i := range 200 { // more notices than the stream holds
		plant(t, g.host, fmt.Sprintf("stall%d=", i))
	}
	pause()
	for i := range 40000 {
		check(t, os.Chmod(filepath.Join(g.host, "ab"[i%2:][:1]), 0o644))
	}
	plant(t, g.host, "quiet/file=new")
	g.mu.Unlock()
	g.await("quiet/file", sized(3))
}

func TestRequestsThatComeTogetherAreAnsweredTogether(t *testing.T) {
	server, err := share.New(share.Config{Receipt: newReceipt(t), Folders: []share.Folder{{Host: tempDir(t)}}})
	check(t, err)
	var stream []byte
	for _, req := range []fsproto.Request{
		{Op: fsproto.OpHello, Mode: fsproto.Version}, create("a"), write("a", "x"), unlink("a"), {Op: fsproto.OpRelease, Handle: 1},
	} {
		stream = req.Append(stream)
	}
	conn := &transcript{Reader: bytes.NewReader(stream)}
	check(t, errors.Join(server.Serve(conn), server.Close()))
	replies := 0
	for _, rest, ok := fsproto.CutFrame(conn.answers.Bytes()); ok; _, rest, ok = fsproto.CutFrame(rest) {
		replies++
	}
	if replies != 4 || conn.writes != 2 {
		t.Errorf("%d replies in %d writes, want the welcome in one and three in another", replies, conn.writes)
	}
}

func TestPauseAndResume(t *testing.T) {
	g := start(t, share.Folder{}, "file=1", "open=2")
	g.view()
	orphan := fsproto.Request{Op: fsproto.OpStat, Handle: g.must(unlink("open")).Handle}
	token := g.must(fsproto.Request{Op: fsproto.OpPause}).Handle
	plant(t, g.host, "file=22")
	pause()
	if !g.connect(token).Resumed {
		t.Fatal("the host did not know the guest that paused")
	}
	g.await("file", sized(2))
	g.must(orphan)
	if g.connect(token).Resumed {
		t.Error("a guest restored a second time passed for the one that the host knows")
	}
	g.refuses(nil, orphan)
}

func TestHeldWritesSurviveTheHostProcess(t *testing.T) {
	g := start(t, share.Folder{Review: true}, "old=1")
	g.must(rename("old", "new"))
	check(t, g.server.Close())
	var err error
	g.server, err = share.New(g.cfg)
	check(t, err)
	g.connect(0)
	g.sees("new=1")
	g.hostHas("old=1")
}

func TestAfterApplyTheGuestSeesTheHostsFileAgain(t *testing.T) {
	g := start(t, share.Folder{Review: true}, "file=1")
	g.view()
	g.must(write("file", "22"))
	mustRestore(t, restore.Apply, g)
	plant(t, g.host, "file=333")
	g.await("file", sized(3))
	g.holds()
}

func TestDescriptorsStayBounded(t *testing.T) {
	var files []string
	for i := range 1500 {
		files = append(files, fmt.Sprintf("%d/file=x", i))
	}
	g := start(t, share.Folder{Plain: true}, files...)
	count := func() int {
		open, err := os.ReadDir("/dev/fd")
		check(t, err)
		return len(open)
	}
	before := count()
	g.view()
	if grown := count() - before; grown > 8 {
		t.Errorf("reading %d folders left %d descriptors open", len(files), grown)
	}
	for i := range files { // a guest that never gives a handle back
		g.must(unlink(fmt.Sprintf("%d/file", i)))
	}
	if grown := count() - before; grown > 1024+8 {
		t.Errorf("deleting left %d descriptors open", grown)
	}
}
