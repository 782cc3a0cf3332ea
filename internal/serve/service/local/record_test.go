package local

import (
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/serve/service"
)

const storedSandbox, storedSnapshot, storageKey = "iaaaaaaaaaaaaaaaaaaa", "ibbbbbbbbbbbbbbbbbbb", "the storage key of the stored formats"

// takeUp reads the two records in a server's folder.
func takeUp(t *testing.T, d dirs.Dirs) *Backend {
	t.Helper()
	c := Config{Dirs: d, StorageKeys: []string{storageKey}, Log: slog.New(slog.DiscardHandler)}
	b := &Backend{config: c, host: c.Host(), sandboxes: map[string]*entry{}, snapshots: map[string]*snapshot{}}
	for _, err := range []error{b.openVault(), b.loadRecord(storedSandbox), b.loadRecord(storedSnapshot)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return b
}

func lay(t *testing.T, format string) dirs.Dirs {
	d := dirs.Under(t.TempDir())
	for name, dir := range map[string]string{
		sandboxFile: "sandboxes/" + storedSandbox, snapshotFile: "sandboxes/" + storedSnapshot, "vault.json": "", endedFile: "receipts/" + storedSandbox,
	} {
		if data, err := os.ReadFile(filepath.Join("testdata", format, name)); err == nil {
			if err := disk.WriteFile(filepath.Join(Home(d).State, dir, name), data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	return d
}

func TestStoredRecordsOpenWholeAndHoldNoSecret(t *testing.T) {
	began := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	first := service.Sandbox{
		ID: storedSandbox, Owner: "operator", Token: "TOKEN", TrafficToken: "TRAFFIC", Template: "base", CPUs: 2, Memory: 4 << 30, Disk: 40 << 30,
		Metadata: map[string]string{"app": "one"}, Notes: map[string]string{"name": "first"}, Env: map[string]string{"A": "b"},
		Network: service.Network{Allow: []string{"api.test"}, Deny: []string{"0.0.0.0/0"}, Offline: true, Headers: map[string]map[string]string{"api.test": {"X-Key": "value"}}},
		State:   service.Paused, Started: began, Deadline: began.Add(5 * time.Minute), Expiry: service.Pause, Timeout: 5 * time.Minute, AutoResume: true,
	}
	second := first
	second.Salt, second.Token, second.TrafficToken = "SALT", "NZMOPS3QMGRLW2MBQB4ODOUGIAXKLVDF", "BSTA7ZSGX66BLNIK6MDMGMRPG2OS4KCF"
	second.Request, second.Evicted = service.Request{Key: "KEY", Asked: "ASKED"}, "the server was short of memory"
	taken := service.Snapshot{ID: storedSnapshot, Owner: "operator", Name: "prepared", Taken: began.Add(time.Minute), Sandbox: storedSandbox, Template: "base", Env: first.Env}
	for format, wanted := range map[string]service.Sandbox{"format-1": first, "format-2": second} {
		d := lay(t, format)
		for range 2 { // the second reads what the first has stored
			b := takeUp(t, d)
			if r := b.sandboxes[storedSandbox].record; !reflect.DeepEqual(r.Sandbox, wanted) || !reflect.DeepEqual(r.Policy, gateway.Policy{Allow: []string{"api.test"}}) {
				t.Errorf("%s: %+v", format, r)
			} else if format == "format-2" && (r.Saved != 1<<20 || !r.Pausing.Save) {
				t.Errorf("%+v", r)
			}
			if got := b.snapshots[storedSnapshot].Snapshot; !reflect.DeepEqual(got, taken) {
				t.Errorf("%s: %+v", format, got)
			}
			for _, path := range []string{b.path(storedSandbox, sandboxFile), b.path(storedSnapshot, snapshotFile)} {
				text, _ := os.ReadFile(path)
				for _, secret := range []string{wanted.Token, wanted.TrafficToken, `"b"`, "value"} {
					if strings.Contains(string(text), secret) {
						t.Errorf("%s: %s has %s", format, text, secret)
					}
				}
			}
		}
	}
	if e, err := disk.ReadJSON[ended]("testdata/format-2/"+endedFile, endedVersion); err != nil || e != (ended{Version: 1, Owner: "operator", Template: "base", Created: began, Ended: first.Deadline}) {
		t.Error(e, err)
	}
}

func TestOnlyATenantsNewestReceiptsStay(t *testing.T) {
	b := takeUp(t, lay(t, "format-1"))
	b.receipts.ended = map[string][]ended{}
	for _, e := range []ended{
		{id: "old", Owner: "a", Ended: time.Now().Add(-receiptsLast - time.Hour)},
		{id: "others", Owner: "b", Ended: time.Now().Add(-time.Hour), size: receiptsBytes / 2},
		{id: "large", Owner: "a", Ended: time.Now().Add(-time.Minute), size: receiptsBytes / 2},
		{id: "newest", Owner: "a", Ended: time.Now(), size: receiptsBytes / 2},
	} {
		if err := disk.WriteJSON(b.endedPath(e.id), e); err != nil {
			t.Fatal(err)
		}
		b.noteEnded(e)
	}
	if left, _ := os.ReadDir(b.host.Dirs.Receipts()); len(left) != 2 || left[0].Name() != "newest" || left[1].Name() != "others" {
		t.Error(left)
	}
}

func TestAFileCountsOnceAndTheServersOwnNotAtAll(t *testing.T) {
	b := takeUp(t, lay(t, "format-1"))
	image, layer := filepath.Join(b.host.Dirs.Images(), "id", "disk.0"), b.path(storedSnapshot, "disk.1")
	for _, err := range []error{
		disk.WriteFile(image, make([]byte, 4<<20), 0o600), disk.WriteFile(layer, make([]byte, 1<<20), 0o600),
		os.Link(image, b.path(storedSnapshot, "disk.0")), os.Link(image, b.path(storedSandbox, "disk.0")), os.Link(layer, b.path(storedSandbox, "disk.1")),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	wantMiB := func(snapshot, sandbox int64) {
		t.Helper()
		if got := b.measureDisks(b.holders(), 0); got[storedSnapshot]>>20 != snapshot || got[storedSandbox]>>20 != sandbox {
			t.Error(got)
		}
	}
	wantMiB(1, 0)
	delete(b.snapshots, storedSnapshot)
	_ = os.Remove(image)
	b.governor.folders[storedSandbox].at = time.Time{}
	wantMiB(0, 1)
}
