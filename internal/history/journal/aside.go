package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// Saving a large file takes seconds, and operations run one at a time. So a caller with other
// work can have the file saved aside first. Its operation then finds the content stored.

const (
	// Large is the size above which a file is worth saving aside.
	Large = 4 << 20
	// mostAside bounds the results that wait for their operations.
	mostAside = 64
)

// An aside is one such saving. sum may be read once done is closed, and is zero if it failed.
type aside struct {
	content.File
	info    nofollow.Info
	stopped atomic.Bool
	done    chan struct{}
	sum     content.Sum
}

type asides struct {
	last   *aside
	byFile map[nofollow.ID]*aside
}

// ReadAt gives up when the journal closes.
func (a *aside) ReadAt(into []byte, offset int64) (int, error) {
	if a.stopped.Load() {
		return 0, fs.ErrClosed
	}
	return a.File.ReadAt(into, offset)
}

func (a *aside) running() bool {
	if a == nil {
		return false
	}
	select {
	case <-a.done:
		return false
	default:
		return true
	}
}

// SaveAside reports whether an Edit of a file had better wait. If so, a ready that was
// given here is called, from another goroutine, when it is time to ask again.
func (j *Journal) SaveAside(name string, ready func()) (wait bool) {
	_ = j.locked(func() error {
		info, err := j.folder.Lstat(name)
		if f := j.files[info.ID]; err != nil || !info.IsFile() || info.Size <= Large || f.untouched(info) && f.state != unread {
			return nil
		}
		if a := j.asides.byFile[info.ID]; a != nil {
			wait = a.running() // If the file has changed since, it may do so for ever.
		} else {
			wait = j.asides.last.running() || !j.clones(name, info) && j.startAside(name, info, ready)
		}
		return nil
	})
	return wait
}

// clones reports whether the file will be saved by sharing its blocks.
func (j *Journal) clones(name string, info nofollow.Info) bool {
	trial := filepath.Join(j.dir, savedDir, "partial")
	defer os.Remove(trial)
	return info.Size > huge && j.clone(name, info, trial)
}

func (j *Journal) startAside(name string, info nofollow.Info, ready func()) bool {
	// From its first Put on, the journal's store keeps Sweep from what is stored aside.
	if _, err := j.store.Put(content.Bytes(nil), 0); err != nil {
		return false
	}
	file, err := openToRead(j.folder, name, info.Mode)
	if err != nil {
		return false
	}
	if now, err := nofollow.Stat(file); err != nil || now.ID != info.ID {
		_ = file.Close()
		return false
	}
	if j.asides.byFile == nil || len(j.asides.byFile) >= mostAside {
		j.asides.byFile = map[nofollow.ID]*aside{}
	}
	a := &aside{File: content.File{File: file}, info: info, done: make(chan struct{})}
	j.asides.last, j.asides.byFile[info.ID] = a, a
	go func() {
		store := content.Open(j.store.Dir()) // with a pack of its own, since a store takes one file at a time
		if sum, err := store.Put(a, info.Size); errors.Join(err, store.Close(), file.Close()) == nil {
			a.sum = sum
		}
		close(a.done)
		ready()
	}()
	return true
}

// take returns the sum of a file that was saved aside as it is now, or none.
func (all *asides) take(now nofollow.Info) content.Sum {
	a := all.byFile[now.ID]
	if a == nil || a.running() {
		return content.Sum{}
	}
	if delete(all.byFile, now.ID); !a.info.Same(now) || !a.info.Changed.Equal(now.Changed) {
		return content.Sum{}
	}
	return a.sum
}

func (all *asides) stop() {
	if a := all.last; a != nil {
		a.stopped.Store(true)
		<-a.done
	}
}
