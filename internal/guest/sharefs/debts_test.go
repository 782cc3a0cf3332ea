//go:build linux

package sharefs

import (
	"bytes"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire/fsproto"
)

// A rig is a server of one folder, whose kernel, parent and host the test plays. Its notices stay in their queue.
type rig struct {
	*server
	t                      *testing.T
	root                   *node
	kernel, parent, theirs *os.File
}

func newRig(t *testing.T) *rig {
	pair := func() (int, *os.File) {
		fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			t.Fatal(err)
		}
		far := os.NewFile(uintptr(fds[1]), "far")
		t.Cleanup(func() { _, _ = unix.Close(fds[0]), far.Close() })
		return fds[0], far
	}
	r := &rig{t: t, server: &server{reply: make([]byte, 4096), nodes: map[uint64]*node{}, doubted: map[*node]bool{}}}
	r.host = host{notify: r.hear, repaid: r.repaid}
	r.device, r.kernel = pair()
	r.control, r.parent = pair()
	r.host.fd, r.theirs = pair()
	r.notices = &notices{device: r.device}
	f := &folder{feats: map[feat]bool{}}
	r.root = r.newNode(f, &fsproto.Attr{Mode: fsproto.TypeDir | 0o755})
	f.root, r.root.dir, r.nodes[r.root.id], r.folders = r.root, newDirectory(), r.root, []*folder{f}
	return r
}

// file adds one that the guest has made, and that the kernel knows.
func (r *rig) file(name string) *node {
	n := r.newNode(r.root.folder, &fsproto.Attr{Mode: fsproto.TypeFile | 0o644})
	n.own, n.lookups = true, 1
	r.root.link(name, n)
	return n
}

func (r *rig) send(to *os.File, packet []byte) {
	r.t.Helper()
	if _, err := to.Write(packet); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) expect(from *os.File, want []byte) {
	r.t.Helper()
	got := make([]byte, 4096)
	_ = from.SetReadDeadline(time.Now().Add(time.Minute))
	if n, err := from.Read(got); err != nil || !bytes.Equal(got[:n], want) {
		r.t.Fatalf("got %q, %v; want %q", got[:n], err, want)
	}
}

func TestADirectWriteDoesNotWaitForOtherNotices(t *testing.T) {
	r := newRig(t)
	n := r.file("log")
	r.notices.attributes(n)
	r.answerAfterDrop(n, []byte("written"))
	r.expect(r.kernel, contentNotice(n))
	r.expect(r.kernel, []byte("written"))
}

func TestASyncInAPauseDoesNotWaitForNotices(t *testing.T) {
	r := newRig(t)
	r.notices.attributes(r.file("file"))
	r.paused = true
	r.send(r.parent, []byte{commandSync})
	if err := r.obey(); err != nil {
		t.Fatal(err)
	}
	r.expect(r.parent, []byte{answerDone})
}

func TestAFileWhoseWriteFailedReplacesNoOther(t *testing.T) {
	r := newRig(t)
	draft, good := r.file("draft"), r.file("good")
	r.owe(&fsproto.Request{Op: fsproto.OpWrite, Path: "draft", Data: []byte("new")}, draft, slot{}, slot{})
	r.send(r.theirs, (&fsproto.Message{Kind: fsproto.Reply, Errno: fsproto.ErrnoOf(syscall.EFBIG)}).Append(nil))
	r.send(r.theirs, (&fsproto.Message{Kind: fsproto.Reply}).Append(nil)) // were it asked to rename
	status := r.Rename(nil, &fuse.RenameIn{InHeader: fuse.InHeader{NodeId: r.root.id}, Newdir: r.root.id}, "draft", "good")
	if status != fuse.Status(syscall.EFBIG) || r.root.child("good").node != good {
		t.Errorf("the rename gave %v", status)
	}
}

func TestAnEditThatCrossesARenameDropsThePages(t *testing.T) {
	r := newRig(t)
	n := r.file("y")
	r.owe(&fsproto.Request{Op: fsproto.OpRename, Path: "x", To: "y"}, n, slot{r.root, "x"}, slot{r.root, "y"})
	if !r.crosses(slot{r.root, "x"}) || n.own {
		t.Fatal("the file is still taken for the guest's own")
	}
	for _, do := range r.notices.take() {
		do()
	}
	r.expect(r.kernel, contentNotice(n))
}
