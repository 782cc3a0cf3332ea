package end

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/remote/listing"
	"github.com/jetable/jetable/internal/wire"
)

// copiesDir has, for each folder of the user's, its last listing and its
// contents. No guest sees those. What a cut upload has stored serves the next.
const copiesDir = "copies"

func (t *task) upload(ctx context.Context, s *link.Stream, folder string) {
	dir := filepath.Join(t.work, copiesDir, disk.NameFor(folder))
	err := t.prepare(ctx, folder)
	var lock *os.File
	if err == nil {
		lock, err = disk.Lock(ctx, filepath.Join(dir, "lock"), nil)
	}
	defer lock.Close()
	if !reply(s, err) {
		return
	}
	store := listing.Store(filepath.Join(dir, "contents"))
	old, _ := listing.Load(filepath.Join(dir, "listing")) // or it is sent whole
	now, err := receive(s, old, store)
	if err == nil {
		store.Keep(now)
		err = now.Save(filepath.Join(dir, "listing"))
	}
	if err == nil {
		err = t.checkOut(folder, now, store)
	}
	if err != nil { // the user may still be sending
		go func() { _, _ = s.In.Discard(math.MaxInt) }()
	}
	if (listing.Listing{}).Write(s) == nil {
		reply(s, err)
	}
}

// prepare marks the task as one that is being set up, until it starts or the link is lost.
func (t *task) prepare(ctx context.Context, folder string) (err error) {
	if t.Name != "" || !filepath.IsAbs(folder) || folder != filepath.Clean(folder) {
		return fmt.Errorf("%.200q cannot be added to this task", folder)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.preparing[t.id] == nil {
		t.sweep()
		t.preparing[t.id], err = disk.Lock(ctx, t.file(preparingLock), nil)
	}
	return err
}

// prepared ends that.
func (t *task) prepared() {
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = t.preparing[t.id].Close()
	delete(t.preparing, t.id)
}

// receive returns the user's listing once the store has all its contents.
func receive(s *link.Stream, old listing.Listing, store listing.Store) (listing.Listing, error) {
	if err := wire.Send(s, old.Sum()); err != nil {
		return nil, err
	}
	offer, err := wire.Receive[link.Offer](s, wire.MaxReply)
	if err != nil {
		return nil, err
	} else if offer.Whole {
		old = nil
	}
	changes, err := listing.Read(s.In)
	if err != nil {
		return nil, err
	}
	now := old.With(changes)
	if now.Sum() != offer.Sum {
		return nil, errors.New("the list of files did not arrive as it was sent")
	}
	for {
		lacking := store.Lacks(now)
		if len(lacking) == 0 {
			return now, nil
		}
		if err := lacking.Write(s); err != nil {
			return nil, err
		}
		got, err := listing.Receive(s.In, lacking, math.MaxInt64, store.Add)
		if err != nil {
			return nil, err
		}
		now = now.With(got)
	}
}

// checkOut makes the task's own copy of a folder.
func (t *task) checkOut(folder string, l listing.Listing, store listing.Store) error {
	if err := os.MkdirAll(t.copyOf(folder), 0o755); err != nil {
		return err
	}
	to, err := nofollow.OpenResolved(t.copyOf(folder))
	if err != nil {
		return err
	}
	defer to.Close()
	laid, err := store.Lay(to, l)
	if err != nil {
		return err
	}
	return laid.Save(t.basePath(folder))
}

func (t *task) basePath(folder string) string {
	return filepath.Join(t.dir, basesDir, disk.NameFor(folder))
}
