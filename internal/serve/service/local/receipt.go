package local

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/serve/service"
)

// Each sandbox has a folder for its receipt, named by its ID, to which its supervisor writes. When the
// sandbox has ended, endedFile there says whose it was. Of a tenant's the newest stay, within these limits.
const (
	endedFile    = "ended.json"
	endedVersion = 1

	receiptsLast  = 7 * 24 * time.Hour
	receiptsKept  = 1000
	receiptsBytes = 256 << 20
)

type ended struct {
	Version  int       `json:"version"`
	Owner    string    `json:"owner"`
	Template string    `json:"template"`
	Created  time.Time `json:"created"`
	Ended    time.Time `json:"ended"`

	id   string
	size int64
}

// receipts has those of the sandboxes that have ended, by owner, oldest first.
type receipts struct {
	mu    sync.Mutex
	ended map[string][]ended
}

// ReceiptDir is where the receipt of a sandbox is kept.
func (c Config) ReceiptDir(id string) string { return filepath.Join(Home(c.Dirs).Receipts(), id) }

func (b *Backend) endedPath(id string) string {
	return filepath.Join(b.config.ReceiptDir(id), endedFile)
}

// leaveReceipt lets the receipt of a sandbox outlast it.
func (b *Backend) leaveReceipt(s service.Sandbox) {
	e := ended{Version: endedVersion, Owner: s.Owner, Template: s.Template, Created: s.Started, Ended: time.Now(), id: s.ID}
	if !hostpath.Exists(b.config.ReceiptDir(s.ID)) || hostpath.Exists(b.endedPath(s.ID)) {
		return
	}
	if err := disk.WriteJSON(b.endedPath(s.ID), e); err != nil {
		b.config.Log.Error("cannot keep a receipt", "sandbox", s.ID, "error", err)
		return
	}
	b.noteEnded(e)
}

func (b *Backend) noteEnded(e ended) {
	for _, file := range filesIn(b.config.ReceiptDir(e.id), 2) {
		e.size += file.DiskSize
	}
	r := &b.receipts
	r.mu.Lock()
	defer r.mu.Unlock()
	at, _ := slices.BinarySearchFunc(r.ended[e.Owner], e, func(a, b ended) int { return a.Ended.Compare(b.Ended) })
	r.ended[e.Owner] = slices.Insert(r.ended[e.Owner], at, e)
	b.pruneReceipts(e.Owner)
}

// pruneReceipts needs b.receipts.mu.
func (b *Backend) pruneReceipts(owner string) {
	all, size := b.receipts.ended[owner], int64(0)
	for _, e := range all {
		size += e.size
	}
	for len(all) > 0 && (len(all) > receiptsKept || size > receiptsBytes || time.Since(all[0].Ended) > receiptsLast) {
		_ = os.RemoveAll(b.config.ReceiptDir(all[0].id))
		all, size = all[1:], size-all[0].size
	}
	b.receipts.ended[owner] = all
}

// loadReceipts is called before any sandbox starts or ends. It removes the receipts that no client's sandbox wrote.
func (b *Backend) loadReceipts() {
	b.receipts.ended = map[string][]ended{}
	folders, _ := os.ReadDir(b.host.Dirs.Receipts())
	for _, folder := range folders {
		e, err := disk.ReadJSON[ended](b.endedPath(folder.Name()), endedVersion)
		if e.id = folder.Name(); err == nil {
			b.noteEnded(e)
		} else if !hostpath.Exists(b.path(e.id, "")) && !b.config.Lazy { // a pod's comes before its sandbox
			b.discardReceipt(e.id)
		}
	}
	b.background(func() {
		for hours := time.Tick(time.Hour); ; {
			select {
			case <-b.life.Done():
				return
			case <-hours:
			}
			b.receipts.mu.Lock()
			for owner := range b.receipts.ended {
				b.pruneReceipts(owner)
			}
			b.receipts.mu.Unlock()
		}
	})
}

// discardReceipt leaves one that leaveReceipt has kept.
func (b *Backend) discardReceipt(id string) {
	if !hostpath.Exists(b.endedPath(id)) {
		_ = os.RemoveAll(b.config.ReceiptDir(id))
	}
}

func (b *Backend) record(ctx context.Context, owner, id string) (service.Record, error) {
	s, err := b.Get(ctx, id)
	if service.KindOf(err) == service.NotFound {
		if e, readErr := disk.ReadJSON[ended](b.endedPath(id), endedVersion); readErr == nil {
			s, err = service.Sandbox{Owner: e.Owner, Template: e.Template, Started: e.Created}, nil
		}
	}
	if err != nil || s.Owner != owner {
		return service.Record{}, cmp.Or(err, service.NoSandbox(id))
	}
	all, err := receipt.List(b.config.ReceiptDir(id))
	if len(all) == 0 {
		return service.Record{}, cmp.Or(err, service.Conflict.Errorf("sandbox %s was started by an older server, and has no receipt until it is paused and resumed", id))
	}
	return service.Record{Receipt: all[0], Template: s.Template, Created: s.Started}, nil
}

// Receipt implements service.Backend.
func (b *Backend) Receipt(ctx context.Context, owner, id string) (*receipt.Report, error) {
	r, err := b.record(ctx, owner, id)
	if err != nil {
		return nil, err
	}
	return r.Report()
}

// Logs implements service.Backend.
func (b *Backend) Logs(ctx context.Context, owner, id string, q service.LogQuery) ([]service.Log, error) {
	r, err := b.record(ctx, owner, id)
	if err != nil {
		return nil, err
	}
	return r.Logs(q)
}
