package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/serve/service"
)

// A folder has one of these. One with neither was in the pool, or half made, when its server died.
const (
	sandboxFile   = "served.json"
	snapshotFile  = "served-snapshot.json"
	recordVersion = 1
)

type sandboxRecord struct {
	Version int `json:"version"`
	service.Sandbox
	// Policy is the server's as it was when the sandbox last started.
	Policy gateway.Policy `json:"policy"`
}

type snapshotRecord struct {
	Version int `json:"version"`
	service.Snapshot
}

func (b *Backend) path(id, file string) string {
	return filepath.Join(b.host.Dirs.Sandboxes(), id, file)
}

// store writes a record. One that is to outlast a power cut is synced.
func store[T sandboxRecord | snapshotRecord](path string, record T, durable bool) error {
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return err
	}
	if err := disk.WriteJSON(path, record); err != nil || !durable {
		return err
	}
	return errors.Join(disk.Sync(path), disk.Sync(filepath.Dir(path)))
}

// load takes up what an earlier server left.
func (b *Backend) load() {
	b.host.Sweep()
	folders, _ := os.ReadDir(b.host.Dirs.Sandboxes())
	var entries []*entry
	for _, folder := range folders {
		id := folder.Name()
		s, err := disk.ReadJSON[sandboxRecord](b.path(id, sandboxFile), recordVersion)
		if err == nil {
			b.sandboxes[id] = newEntry(s)
			entries = append(entries, b.sandboxes[id])
		} else if errors.Is(err, fs.ErrNotExist) {
			var taken snapshotRecord
			if taken, err = disk.ReadJSON[snapshotRecord](b.path(id, snapshotFile), recordVersion); err == nil {
				b.snapshots[id] = &snapshot{Snapshot: taken.Snapshot}
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			b.discard(id)
		} else if err != nil {
			b.config.Log.Error("cannot read a record, which is left as it is", "sandbox", id, "error", err)
		}
	}
	for _, e := range entries {
		if b.settle(e) {
			b.watch(e)
		}
	}
}
