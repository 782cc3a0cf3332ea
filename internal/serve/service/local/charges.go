package local

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/serve/service"
)

// startingMemory is about what a machine and its supervisor have to themselves by the end of a first command.
const startingMemory = 128 << 20

// Charges implements service.Backend. A machine counts for the memory that is its alone, and for the files that its
// owner alone has. It counts for no processors, since those are shared out as it runs. Any other wall counts for its full size.
func (b *Backend) Charges(context.Context) (service.Charges, error) {
	all := b.holders()
	if !b.isMeasured() {
		var fresh service.Sandbox
		err := service.Size(&fresh, b.config.Settings)
		c := service.Charges{Of: map[string]service.Use{}, New: service.FullSize(fresh)}
		for _, h := range all {
			c.Of[h.id] = c.New
		}
		return c, err
	}
	g := &b.governor
	g.mu.Lock()
	defer g.mu.Unlock()
	c := service.Charges{Of: map[string]service.Use{}, New: service.Use{Memory: startingMemory}}
	disks := b.measureDisks(all, 0)
	for _, h := range all {
		use := service.Use{Memory: h.saved, Disk: disks[h.id]}
		if gauge := g.gauges[h.id]; gauge != nil && h.running {
			use.Memory = gauge.memory
		} else if h.running {
			use.Memory = startingMemory
		}
		c.Of[h.id] = use
	}
	return c, nil
}

// A holder is a sandbox or a snapshot.
type holder struct {
	id, owner string
	running   bool
	// saved is the memory that it would start with.
	saved int64
}

func (b *Backend) holders() (all []holder) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(b.snapshots)) {
		all = append(all, holder{id, b.snapshots[id].Owner, false, b.snapshots[id].Saved})
	}
	for _, id := range slices.Sorted(maps.Keys(b.sandboxes)) {
		e := b.sandboxes[id]
		all = append(all, holder{id, e.record.Owner, e.record.State == service.Running || e.stopping, e.record.Saved})
	}
	return all
}

// A folder is what a holder had on the disk when that was last measured.
type folder struct {
	at      time.Time
	running bool
	sizes   map[nofollow.ID]int64
	// common says of each file with several names whether one is among the server's images and templates.
	common map[nofollow.ID]bool
}

// A folder that seems not to change is still measured now and then.
const restingPeriod = time.Minute

// measureDisks returns what each holder counts for: a file that a tenant has in several counts for the first.
// It measures the folders that are new or have stopped, and up to resting of those that have long been left. It needs g.mu.
func (b *Backend) measureDisks(all []holder, resting int) map[string]int64 {
	g := &b.governor
	type held struct {
		owner string
		file  nofollow.ID
	}
	disks, counted, folders := map[string]int64{}, map[held]bool{}, map[string]*folder{}
	common := sync.OnceValue(b.commonFiles)
	for _, h := range all {
		f := cmp.Or(g.folders[h.id], &folder{})
		switch {
		case f.at.IsZero() || f.running != h.running:
			f = b.measureFolder(h, f, common)
		case resting > 0 && time.Since(f.at) > restingPeriod:
			f, resting = b.measureFolder(h, f, common), resting-1
		}
		folders[h.id] = f
		for file, size := range f.sizes {
			if !counted[held{h.owner, file}] {
				counted[held{h.owner, file}] = true
				disks[h.id] += size
			}
		}
	}
	g.folders = folders
	return disks
}

func (b *Backend) measureFolder(h holder, before *folder, common func() map[nofollow.ID]bool) *folder {
	f := &folder{time.Now(), h.running, map[nofollow.ID]int64{}, map[nofollow.ID]bool{}}
	for _, file := range slices.Concat(filesIn(b.path(h.id, ""), 5), filesIn(b.config.ReceiptDir(h.id), 2)) {
		if is, known := before.common[file.ID]; known || file.Links > 1 {
			f.common[file.ID] = is || !known && common()[file.ID]
		}
		if !f.common[file.ID] {
			f.sizes[file.ID] = file.DiskSize
		}
	}
	return f
}

func (f *folder) size() (sum int64) {
	for _, size := range f.sizes {
		sum += size
	}
	return sum
}

func (b *Backend) commonFiles() map[nofollow.ID]bool {
	common := map[nofollow.ID]bool{}
	for _, file := range slices.Concat(filesIn(b.host.Dirs.Images(), 4), filesIn(b.host.Dirs.Templates(), 4)) {
		common[file.ID] = true
	}
	return common
}

// filesIn goes down at most depth names.
func filesIn(dir string, depth int) (files []nofollow.Info) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); entry.IsDir() && depth > 1 {
			files = append(files, filesIn(path, depth-1)...)
		} else if info, err := nofollow.Lstat(path); err == nil && info.Mode.IsRegular() {
			files = append(files, info)
		}
	}
	return files
}

const shelfPeriod = 2 * time.Second

// measureShelves is for the tenants that have a machine running. It holds no lock meanwhile, since one may have many uploads.
func (b *Backend) measureShelves(rules service.Rules) {
	shelved := map[string]int64{}
	for _, h := range b.holders() {
		if _, known := shelved[h.owner]; h.running && !known {
			shelved[h.owner] = rules.Shelved(h.owner)
		}
	}
	b.governor.mu.Lock()
	defer b.governor.mu.Unlock()
	b.governor.shelved = shelved
}
