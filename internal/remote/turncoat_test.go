package remote

import (
	"errors"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/remote/listing"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wire"
	"github.com/jetable/jetable/test/fixture/tree"
)

// A turncoat is a server with one task, whose files a test changes between fetches. It never lets go of its copy.
type turncoat struct {
	t    *testing.T
	fail interface {
		Helper()
		Fatalf(string, ...any)
	}
	task    *Task
	server  *Server
	project string
	files   string
	ended   atomic.Bool
	// owner is the task that it says a sandbox is of, and secrets counts those that it was sent.
	owner   atomic.Pointer[string]
	secrets atomic.Int64

	mu sync.Mutex
	// old has it refuse what the first release does not know.
	old       bool
	clock     journal.Mark
	sent, now listing.Listing
	events    []receipt.Entry
	past      listing.Past
	contents  *content.Store
	versions  map[listing.Sum]journal.Version
}

func newTurncoat(t *testing.T) *turncoat {
	c := &turncoat{t: t, fail: t, clock: journal.Now(), contents: content.Open(t.TempDir()), versions: map[listing.Sum]journal.Version{}}
	t.Cleanup(func() { _ = c.contents.Close() })
	d := dirs.Under(t.TempDir())
	var err error
	c.project, err = filepath.EvalSymlinks(t.TempDir())
	c.must(err)
	c.files, err = filepath.EvalSymlinks(t.TempDir())
	c.must(err)
	c.task = &Task{record: record{Version: recordVersion, ID: "mine", Folders: []share.Folder{{Host: c.project}}}}
	c.task.Receipt, err = receipt.CreateCopy(d.Receipts(), receipt.Header{Sandbox: "work", Project: c.project, Review: true, On: "vps"})
	c.must(err)
	c.must(c.task.save())
	c.send(nil)

	near, far := net.Pipe()
	go func() { _ = link.Serve(far, link.Patience, c.handle) }()
	c.server = &Server{dirs: d, wait: func() error { return nil }}
	c.server.link, err = link.Connect(near, link.Patience)
	c.must(err)
	t.Cleanup(c.server.Close)
	return c
}

func (c *turncoat) must(err error) {
	c.fail.Helper()
	if err != nil {
		c.fail.Fatalf("%v", err)
	}
}

func (c *turncoat) handle(s *link.Stream) {
	r, _ := wire.Receive[link.Request](s, wire.MaxRequest)
	c.mu.Lock()
	old, events, past, changes := c.old, c.events, listing.Past{Through: c.clock, Steps: c.past.Steps}, c.now.Since(c.sent, listing.Entry.Alike)
	c.mu.Unlock()
	if r.Release || old && r.Past != nil {
		_ = wire.Send(s, wire.Reply{Error: "no", Status: link.StatusUnknown})
		return
	}
	_ = wire.Send(s, wire.Reply{})
	switch {
	case r.Look != nil:
		_, _ = wire.Send(s, link.Status{Running: !c.ended.Load(), Ended: c.ended.Load()}), wire.Send(s, events[r.Look.Skip:])
		_ = wire.Send(s, []receipt.Entry{})
	case r.Past != nil:
		past.Steps = slices.DeleteFunc(slices.Clone(past.Steps), func(step listing.Step) bool { return step.Mark <= r.Past.After })
		_ = past.Write(s)
		wanted, _ := listing.Read(s.In)
		_ = listing.SendContents(s, wanted, c.versions)
	case r.Find != nil:
		c.secrets.Add(int64(len(r.Find.Secrets)))
		_ = wire.Send(s, link.Listed{State: sandbox.Saved, Task: *c.owner.Load()})
	case r.Wait:
		_ = wire.Send(s, sandbox.Ending{Code: 3})
	case r.Changes != "":
		_ = changes.Write(s)
		wanted, _ := listing.Read(s.In)
		_, _ = listing.Send(s, wanted, func(path string) (*os.File, error) { return os.Open(filepath.Join(c.files, path)) }, io.Discard)
	}
}

// offer has these files fetched.
func (c *turncoat) offer(files map[string]string) {
	c.t.Helper()
	tree.Write(c.t, c.files, files)
	c.fetch()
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

// gone stands for the text of a file that is not there.
const gone = "\x00"

// scan lists a folder, and remembers its contents.
func (c *turncoat) scan(dir string) listing.Listing {
	folder, err := nofollow.OpenResolved(dir)
	c.must(err)
	defer folder.Close()
	l, err := listing.Scanner{Folder: folder, Skip: func(string) bool { return false }}.Scan()
	c.must(err)
	for path, e := range l {
		if text, err := os.ReadFile(filepath.Join(dir, path)); err == nil && e.IsFile() {
			c.versions[e.Sum] = c.version(string(text))
		}
	}
	return l
}

func (c *turncoat) version(text string) journal.Version {
	sum, err := c.contents.Put(content.Bytes([]byte(text)), int64(len(text)))
	c.must(err)
	return journal.Version{Info: nofollow.Info{Exists: true, Size: int64(len(text))}, Body: journal.Stored(c.contents, sum)}
}

// send gives both ends these files.
func (c *turncoat) send(files map[string]string) {
	tree.Write(c.t, c.files, files)
	tree.Write(c.t, c.project, files)
	c.sent = c.scan(c.project)
	c.must(c.sent.Save(c.task.listingFile(c.project, "sent")))
}

// turn has the sandbox write these files in a turn of their own.
func (c *turncoat) turn(files map[string]string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := c.scan(c.files)
	for path, text := range files {
		if c.must(os.RemoveAll(filepath.Join(c.files, path))); text != gone {
			tree.Write(c.t, c.files, map[string]string{path: text})
		}
	}
	left, number := c.scan(c.files), len(c.events)/2+1
	c.past.Steps = append(c.past.Steps,
		listing.Step{Mark: c.clock + 2, Aside: true, Listing: found.Since(left, listing.Entry.Alike)},
		listing.Step{Mark: c.clock + 3, Listing: left.Since(found, listing.Entry.Alike)})
	c.events = append(c.events,
		receipt.Entry{Event: event.Event{Turn: &event.Turn{Number: number, Mark: int64(c.clock + 1)}}},
		receipt.Entry{Event: event.Event{Turn: &event.Turn{Number: number, Mark: int64(c.clock + 4), End: true}}})
	c.clock += 5
}

func (c *turncoat) fetch(paths ...string) {
	c.fail.Helper()
	c.mu.Lock()
	c.now = c.scan(c.files)
	c.mu.Unlock()
	c.must(c.task.Fetch(c.t.Context(), c.server, c.task.Receipt.Select(c.project, paths)))
}

// fetchAsRelease1 holds files as the first release did: with no record, and no content for a base.
func (c *turncoat) fetchAsRelease1(files map[string]string) {
	tree.Write(c.t, c.files, files)
	store, err := held.Open(c.task.Receipt.Dir, c.project)
	c.must(err)
	defer store.Close()
	for path, text := range files {
		sent, isSent := c.sent[path]
		data, err := store.NewData(func(file string) error { return os.WriteFile(file, []byte(text), 0o644) })
		base := held.Stamp{Present: isSent, Mode: sent.Mode, Size: sent.Size, MTime: sent.MTime}
		c.must(errors.Join(err, store.Commit(held.Edit{Path: path, Entry: &held.Entry{Data: data, Base: base}})))
	}
	c.must(c.scan(c.files).Since(c.sent, listing.Entry.Alike).Save(c.task.listingFile(c.project, "fetched")))
}

// leaves checks that just those paths were left as they were.
func (c *turncoat) leaves(result restore.Result, err error, paths ...string) {
	c.fail.Helper()
	c.must(err)
	var left []string
	for _, p := range slices.Concat(result.Kept, result.Failed) {
		left = append(left, p.Path)
	}
	if slices.Sort(left); !slices.Equal(left, paths) {
		c.fail.Fatalf("kept %v, failed %v, want %q", result.Kept, result.Failed, paths)
	}
}

func (c *turncoat) apply(conflicts ...string) {
	c.fail.Helper()
	result, _, err := Apply(c.task.Receipt, restore.Options{}, false)
	c.leaves(result, err, conflicts...)
}

func (c *turncoat) undo(turns string, conflicts ...string) {
	c.fail.Helper()
	during, err := c.task.Receipt.During(turns)
	c.must(err)
	result, err := restore.Undo(c.task.Receipt, restore.Options{During: during})
	c.leaves(result, err, conflicts...)
}

func (c *turncoat) rewind(turn int) {
	c.fail.Helper()
	turns, err := c.task.Receipt.Turns()
	c.must(err)
	result, err := restore.Rewind(c.task.Receipt, turns[turn].End, restore.Options{})
	c.leaves(result, err)
}

// did compares what some turns changed.
func (c *turncoat) did(turns, want string) {
	c.fail.Helper()
	during, err := c.task.Receipt.During(turns)
	c.must(err)
	changes, err := c.task.Receipt.Changes(during...)
	c.must(err)
	var got []string
	for _, change := range changes {
		got = append(got, string(change.Kind)+" "+change.Path)
	}
	if strings.Join(got, ", ") != want {
		c.fail.Fatalf("turn %s: got %q, want %q", turns, got, want)
	}
}

// has compares some of the user's files.
func (c *turncoat) has(files map[string]string) {
	c.fail.Helper()
	for _, path := range slices.Sorted(maps.Keys(files)) {
		text, err := os.ReadFile(filepath.Join(c.project, path))
		if os.IsNotExist(err) {
			text = []byte(gone)
		}
		if string(text) != files[path] {
			c.fail.Fatalf("%s: got %.500q, want %.500q", path, text, files[path])
		}
	}
}
