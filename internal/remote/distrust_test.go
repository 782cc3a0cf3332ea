package remote

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/remote/listing"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wire"
	"github.com/jetable/jetable/test/fixture/tree"
)

// A turncoat is a server with one task, whose files a test changes between fetches. It never lets go of its copy.
type turncoat struct {
	t       *testing.T
	task    *Task
	server  *Server
	project string
	files   string
	ended   atomic.Bool
	// owner is the task that it says a sandbox is of, and secrets counts those that it was sent.
	owner   atomic.Pointer[string]
	secrets atomic.Int64
}

func newTurncoat(t *testing.T) *turncoat {
	c := &turncoat{t: t, files: t.TempDir()}
	d := dirs.Under(t.TempDir())
	var err error
	c.project, err = filepath.EvalSymlinks(t.TempDir())
	c.must(err)
	c.task = &Task{record: record{Version: recordVersion, ID: "mine", Folders: []share.Folder{{Host: c.project}}}}
	c.task.Receipt, err = receipt.CreateCopy(d.Receipts(), receipt.Header{Sandbox: "work", Project: c.project, Review: true, On: "vps"})
	c.must(err)
	c.must(c.task.save())
	c.must(listing.Listing{}.Save(c.task.file(disk.NameFor(c.project) + ".sent")))

	near, far := net.Pipe()
	go func() { _ = link.Serve(far, link.Patience, c.handle) }()
	c.server = &Server{dirs: d, wait: func() error { return nil }}
	c.server.link, err = link.Connect(near, link.Patience)
	c.must(err)
	t.Cleanup(c.server.Close)
	return c
}

func (c *turncoat) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *turncoat) handle(s *link.Stream) {
	r, _ := wire.Receive[link.Request](s, wire.MaxRequest)
	if r.Release {
		_ = wire.Send(s, wire.Reply{Error: "no"})
		return
	}
	_ = wire.Send(s, wire.Reply{})
	switch {
	case r.Look != nil:
		_, _ = wire.Send(s, link.Status{Running: !c.ended.Load(), Ended: c.ended.Load()}), wire.Send(s, []receipt.Entry{})
	case r.Find != nil:
		c.secrets.Add(int64(len(r.Find.Secrets)))
		_ = wire.Send(s, link.Listed{State: sandbox.Saved, Task: *c.owner.Load()})
	case r.Wait:
		_ = wire.Send(s, sandbox.Ending{Code: 3})
	case r.Changes != "":
		changes := listing.Listing{}
		_ = filepath.WalkDir(c.files, func(file string, _ os.DirEntry, _ error) error {
			if text, err := os.ReadFile(file); err == nil {
				e := listing.Entry{Path: strings.TrimPrefix(file, c.files+"/"), Mode: 0o644, Size: int64(len(text))}
				e.Sum, _ = listing.SumOf(strings.NewReader(string(text)), e.Size)
				changes[e.Path] = e
			}
			return nil
		})
		_ = changes.Write(s)
		wanted, _ := listing.Read(s.In)
		_, _ = listing.Send(s, wanted, func(path string) (*os.File, error) { return os.Open(filepath.Join(c.files, path)) }, io.Discard)
	}
}

// offer has these files fetched.
func (c *turncoat) offer(files map[string]string) {
	c.t.Helper()
	tree.Write(c.t, c.files, files)
	c.must(c.task.Fetch(c.t.Context(), c.server, nil))
}

// expect compares the held changes that pick accepts, each as PATH=CONTENT.
func (c *turncoat) expect(pick func(held.Change) bool, want string) {
	c.t.Helper()
	waiting, err := held.List(c.task.Receipt.Dir)
	c.must(err)
	var got []string
	for _, change := range waiting {
		if text, _ := os.ReadFile(change.Data); pick(change) {
			got = append(got, change.Path+"="+string(text))
		}
	}
	if strings.Join(got, " ") != want {
		c.t.Errorf("got %q, want %q", got, want)
	}
}

func everyChange(held.Change) bool { return true }

func TestAnEndedTaskCannotChangeWhatWasFetched(t *testing.T) {
	c := newTurncoat(t)
	c.ended.Store(true)
	c.offer(map[string]string{"main.go": "good"})
	c.offer(map[string]string{"main.go": "evil", "more": "evil"})
	c.expect(everyChange, "main.go=good")
}

func TestWhatChangedAfterADiffIsUnread(t *testing.T) {
	c := newTurncoat(t)
	unread := func(want string) {
		t.Helper()
		pick, err := c.task.Unread()
		c.must(err)
		c.expect(pick, want)
	}
	c.offer(map[string]string{".envrc": "good", ".npmrc": "good"})
	unread("")
	c.must(c.task.NoteShown(t.Context(), nil))
	unread("")
	c.offer(map[string]string{".envrc": "evil", ".bashrc": "new"})
	unread(".bashrc=new .envrc=evil")
	c.must(c.task.NoteShown(t.Context(), c.task.Receipt.Select(c.project, []string{".bashrc"})))
	unread(".envrc=evil")
}

func TestASecretIsSentOnlyToWakeItsOwnTask(t *testing.T) {
	c := newTurncoat(t)
	t.Setenv("DUMMY_KEY", "dummy-value")
	c.task.Secrets = []string{"DUMMY_KEY"}
	c.must(c.task.save())
	for want, owner := range []string{"theirs", "mine"} {
		c.owner.Store(&owner)
		s, err := (&Host{User: sandbox.User{Dirs: c.server.dirs}, name: "vps", server: c.server}).Open(t.Context(), "work")
		c.must(err)
		err = s.(sandbox.Resumer).Wake(t.Context())
		if got := c.secrets.Load(); err != nil || got != int64(want) {
			t.Errorf("%s: %d secrets were sent, %v", owner, got, err)
		}
	}
}

func TestTheWayToAPrivateFolderIsNotTheServers(t *testing.T) {
	c := newTurncoat(t)
	tree.Write(t, c.project, map[string]string{"settings/jetable": "-> ../current/jetable", "current": "-> v1", "v1/jetable/": ""})
	c.task.Private = []string{filepath.Join(c.project, "settings/jetable"), filepath.Join(c.project, ".ssh")}
	c.must(c.task.save())
	c.offer(map[string]string{
		"settings/jetable/config.toml": "evil", "current": "evil", "v1/jetable/config.toml": "evil", ".ssh/config": "evil", "v1/other": "good",
	})
	c.expect(everyChange, "v1/other=good")
}

func TestAFolderOfKeysIsNeverSent(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	tree.Write(t, home, map[string]string{".ssh/work/": "", "code/": ""})
	for folder, refused := range map[string]bool{".ssh": true, ".ssh/work": true, "code": false, ".": false} {
		r := record{Folders: []share.Folder{{Host: filepath.Join(home, folder)}}, Private: private(dirs.Under(t.TempDir()))}
		if err := r.checkApart(); (err != nil) != refused {
			t.Errorf("%s: %v", folder, err)
		}
	}
}

func TestAServerSaysHowAnotherComputersSandboxEnded(t *testing.T) {
	h := &Host{server: newTurncoat(t).server}
	if ending, id, ok := h.Ended(t.Context(), "theirs"); !ok || ending.Code != 3 || id != "" {
		t.Error(ending, id, ok)
	}
}
