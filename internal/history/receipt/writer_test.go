package receipt

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/host/event"
)

func create(t *testing.T, root string, h Header) *Writer {
	t.Helper()
	w, err := Create(root, h)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func report(t *testing.T, w *Writer) *Report {
	t.Helper()
	r, err := w.Receipt().Report()
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestEventsAreOnDiskAtOnceAndSurviveACrash(t *testing.T) {
	root := t.TempDir()
	w := create(t, root, Header{Project: "/p"})
	for _, e := range []event.Event{
		{Read: &event.Read{Path: "b"}}, {Read: &event.Read{Path: "a\xff"}}, {Read: &event.Read{Path: "b"}},
		{Network: &event.Network{Host: "ok.test", Port: 443, Allowed: true}},
		{Traffic: &event.Traffic{Host: "ok.test", Port: 443, Sent: 1, Received: 20}},
		{Traffic: &event.Traffic{Host: "ok.test", Port: 443, Sent: 2, Received: 20}},
	} {
		w.Record(e)
	}
	r := report(t, w)
	if !r.Running || !slices.Equal(r.Read, []string{`a\xff`, "b"}) || len(r.Network) != 1 || r.Network[0].Sent != 3 {
		t.Fatalf("while it runs: %+v", r)
	}

	_, _ = w.file.WriteAt([]byte(`{"read":{"path":"`+strings.Repeat("torn", 100)), w.length)
	_ = w.Close()
	if r := report(t, w); r.Running || r.ExitCode != nil || len(r.Read) != 2 {
		t.Fatalf("after a crash: %+v", r)
	}
	w, err := Reopen(root, w.ID())
	if err != nil {
		t.Fatal(err)
	}
	w.Record(event.Event{Read: &event.Read{Path: "b"}})
	w.Record(event.Event{Exit: &event.Exit{Code: 7}})
	_ = w.Close()
	if r := report(t, w); *r.ExitCode != 7 || len(r.Read) != 2 || len(r.Omitted) > 0 {
		t.Fatalf("after a second start: %+v", r)
	}
}

func TestAFloodIsCountedNotStored(t *testing.T) {
	w := create(t, t.TempDir(), Header{Project: "/p"})
	w.limits = limits{reads: 2000, others: 2000, repeats: 2000, delay: time.Second}
	const each, workers = 5000, 4
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() {
			for i := range each {
				name := fmt.Sprint(worker, "-", i)
				w.Record(event.Event{Network: &event.Network{Host: name}})
				w.Record(event.Event{Traffic: &event.Traffic{Host: "ok.test", Sent: 3}})
				w.Record(event.Event{Usage: &event.Usage{Model: name, Output: 2, Priced: true}})
			}
		})
	}
	group.Wait()
	w.Record(event.Event{Network: &event.Network{Host: "late.test", Allowed: true}})
	_ = w.Close()

	r := report(t, w)
	refused, sent := r.Omitted["refused"], int64(0)
	for _, h := range r.Network {
		if sent += h.Sent; !h.Allowed {
			refused++
		}
	}
	if n := int64(each * workers); refused != n || sent != 3*n || r.Usage.Calls != n || r.Usage.Output != 2*n {
		t.Errorf("refused %d, sent %d, usage %+v", refused, sent, r.Usage)
	}
	if w.length > 20_000 || !slices.ContainsFunc(r.Network, func(h Host) bool { return h.Host == "late.test" }) {
		t.Errorf("%d bytes, hosts %+v", w.length, r.Network)
	}
}

func TestFollowEndsWithTheSandbox(t *testing.T) {
	w := create(t, t.TempDir(), Header{Project: "/p"})
	var got []string
	err := w.Receipt().Follow(t.Context(), func(e Entry) {
		if e.Start {
			go w.Record(event.Event{Read: &event.Read{Path: "live"}})
		} else if got = append(got, subjectOf(e.Event).kind); e.Read != nil {
			w.Record(event.Event{Exit: &event.Exit{}})
			_ = w.Close()
		}
	})
	if err != nil || !slices.Equal(got, []string{"read", "exit"}) {
		t.Errorf("followed %q, %v", got, err)
	}
}

func TestFinding(t *testing.T) {
	root, project := t.TempDir(), t.TempDir()
	older := create(t, root, Header{Project: project, Sandbox: "night"})
	newer := create(t, root, Header{Project: project})
	create(t, root, Header{Project: t.TempDir()})
	expect := func(want *Writer) func(*Receipt, error) {
		return func(r *Receipt, err error) {
			t.Helper()
			if err != nil || r.ID != want.ID() {
				t.Errorf("found %+v, %v; want %s", r, err, want.ID())
			}
		}
	}
	expect(newer)(Latest(root, filepath.Join(project, "sub/folder")))
	expect(older)(Find(root, "night"))
	expect(older)(Find(root, strings.ToUpper(older.ID()[:6])))
	_ = os.RemoveAll(newer.Dir())
	expect(older)(Latest(root, project))

	if _, err := Find(root, "../"+filepath.Base(root)+"/"+older.ID()); !errors.Is(err, ErrNotFound) {
		t.Errorf("a path for an ID: %v", err)
	}
	if _, err := Latest(root, t.TempDir()); !errors.Is(err, ErrNotFound) {
		t.Errorf("another folder: %v", err)
	}
	_ = os.WriteFile(filepath.Join(older.Dir(), headerFile), []byte(`{"version": 2}`), 0o600)
	if _, err := Find(root, older.ID()); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer format: %v", err)
	}
}
