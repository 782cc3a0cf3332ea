package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/service"
)

// A folder has one of these. One with neither was in the pool, or half made, when its server died.
// Version 1 had the secrets in clear.
const (
	sandboxFile   = "served.json"
	snapshotFile  = "served-snapshot.json"
	recordVersion = 2
)

type sandboxRecord struct {
	Version int `json:"version"`
	service.Sandbox
	// Policy is the server's as it was when the sandbox last started.
	Policy gateway.Policy `json:"policy"`
	// Pausing is how it was last told to stop, until it starts again.
	Pausing *sandbox.Stop `json:"pausing,omitempty"`
	// Saved is how much memory it had in use when it was paused with that.
	Saved int64 `json:"saved,omitempty"`
}

type snapshotRecord struct {
	Version int `json:"version"`
	service.Snapshot
	Saved int64 `json:"saved,omitempty"`
}

func (b *Backend) path(id, file string) string {
	return filepath.Join(b.host.Dirs.Sandboxes(), id, file)
}

// store writes a record. One that is to outlast a power cut is synced.
func store[T sandboxRecord | snapshotRecord](path string, record T, durable bool) error {
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return err
	}
	if durable {
		return disk.WriteDurably(path, record)
	}
	return disk.WriteJSON(path, record)
}

func (b *Backend) storeSandbox(r sandboxRecord) error {
	r.Version, r.Sandbox = recordVersion, b.vault.Seal(r.Sandbox)
	return store(b.path(r.ID, sandboxFile), r, r.State == service.Paused || r.Expiry != service.Kill)
}

func (b *Backend) storeSnapshot(r snapshotRecord) error {
	r.Version, r.Snapshot = recordVersion, b.vault.SealSnapshot(r.Snapshot)
	return store(b.path(r.ID, snapshotFile), r, true)
}

// loadRecord takes up the record in a folder, and stores an older one anew.
func (b *Backend) loadRecord(id string) error {
	for _, pattern := range []string{".served*", "served*.new"} { // what a server was writing as it died
		drafts, _ := fs.Glob(os.DirFS(b.path(id, "")), pattern)
		for _, draft := range drafts {
			_ = os.Remove(b.path(id, draft))
		}
	}
	r, err := disk.ReadJSON[sandboxRecord](b.path(id, sandboxFile), recordVersion)
	if errors.Is(err, fs.ErrNotExist) {
		return b.loadSnapshot(id)
	} else if err == nil {
		r.Sandbox, err = b.vault.Unseal(r.Sandbox)
	}
	if err != nil {
		return err
	}
	if b.sandboxes[id] = newEntry(r); r.Version < recordVersion {
		return b.storeSandbox(r)
	}
	return nil
}

func (b *Backend) loadSnapshot(id string) error {
	r, err := disk.ReadJSON[snapshotRecord](b.path(id, snapshotFile), recordVersion)
	if err == nil {
		r.Snapshot, err = b.vault.UnsealSnapshot(r.Snapshot)
	}
	if err != nil {
		return err
	}
	if b.snapshots[id] = (&snapshot{snapshotRecord: r}); r.Version < recordVersion {
		return b.storeSnapshot(r)
	}
	return nil
}

// load takes up what an earlier server left, and finishes what that had begun.
func (b *Backend) load() {
	b.host.Sweep()
	folders, _ := os.ReadDir(b.host.Dirs.Sandboxes())
	var entries []*entry
	for _, folder := range folders {
		id := folder.Name()
		if err := b.loadRecord(id); errors.Is(err, fs.ErrNotExist) {
			b.discardOrphan(id)
		} else if err != nil {
			b.config.Log.Error("cannot take up a record, which is left as it is", "sandbox", id, "error", err)
		}
		if e := b.sandboxes[id]; e != nil {
			entries = append(entries, e)
		}
	}
	for _, e := range entries {
		if how := e.record.Pausing; how != nil && b.host.Named(e.id).State() == sandbox.Running {
			e.turn <- struct{}{}
			b.background(func() {
				defer e.release()
				_, _ = b.pause(b.life, e, *how, e.record.Evicted) // the supervisor may be at it already
				if e.record.State == service.Running {
					b.watch(e)
				}
			})
		} else if b.settle(e) {
			b.watch(e)
		}
	}
}

// discardOrphan removes a folder that has no record, once any supervisor that is still copying a sandbox there has done.
func (b *Backend) discardOrphan(id string) {
	busy := func() bool { return b.host.Named(id).State() == sandbox.Busy }
	if !busy() {
		b.discard(id)
		return
	}
	b.background(func() {
		for busy() && b.life.Err() == nil {
			time.Sleep(50 * time.Millisecond)
		}
		b.discard(id)
	})
}
