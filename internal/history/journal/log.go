package journal

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// leaseTime is how long the folder is written between two syncs, while nothing of the user's is at stake.
const leaseTime = 2 * time.Second

// A logFile is one of a journal's files, open for writing. File is nil if the disk had no room for it.
type logFile struct {
	*os.File
	length int64
	dirty  bool
}

func openLog(path string, length int64) (*logFile, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	l := &logFile{File: f, length: length}
	if info, err := f.Stat(); err == nil && info.Size() <= length {
		return l, nil
	}
	return l, f.Truncate(length)
}

// appendLines adds all of the values or none.
func appendLines[T line | note](l *logFile, values ...T) error {
	var text []byte
	for _, value := range values {
		one, err := json.Marshal(value)
		if err != nil {
			return err
		}
		text = append(append(text, one...), '\n')
	}
	if err := l.write(text, l.length); err != nil {
		_ = l.Truncate(l.length)
		return err
	}
	l.length += int64(len(text))
	return nil
}

func (l *logFile) write(data []byte, offset int64) error {
	if l.File == nil {
		return syscall.ENOSPC
	}
	l.dirty = true
	_, err := l.WriteAt(data, offset)
	return err
}

func (l *logFile) close() error {
	if l == nil || l.File == nil {
		return nil
	}
	return l.Close()
}

func (l *logFile) sync() error {
	if !l.dirty {
		return nil
	}
	err := disk.Barrier(l.File)
	l.dirty = err != nil
	return err
}

func (j *Journal) setSlot(s *step, state uint64, info nofollow.Info) error {
	if state == slotAbsent {
		info.Changed = time.Now()
	}
	return j.slots.write(encodeSlot(state, info), int64(s.number)*slotSize)
}

// syncSteps makes the steps so far, and the content that they have saved, survive a power cut.
func (j *Journal) syncSteps() error {
	if err := j.publish(); err != nil {
		return err
	}
	if j.newlySaved {
		if err := disk.Sync(filepath.Join(j.dir, savedDir)); err != nil {
			return err
		}
		j.newlySaved = false
	}
	if err := j.store.Sync(); err != nil {
		return err
	}
	if err := j.lines.sync(); err != nil {
		return err
	}
	j.synced = j.count
	return nil
}

// commit adds notes that survive a power cut, as does all that came before them.
func (j *Journal) commit(notes ...note) error {
	if err := errors.Join(j.syncSteps(), j.slots.sync()); err != nil {
		return err
	}
	if !j.started { // These notes say nothing of how an earlier writer ended.
		notes = append([]note{{Start: &j.first, Boot: j.boot}}, notes...)
	}
	if err := appendLines(j.notes, notes...); err != nil {
		return err
	}
	j.started = true
	return j.notes.sync()
}

// lease comes before each write. After a power cut, it tells when the writes were made that the journal has lost.
func (j *Journal) lease() error {
	now := Mark(time.Now().UnixNano())
	if now < j.leased && now >= j.leased-Mark(leaseTime) {
		return nil
	}
	n := note{Lease: now + Mark(leaseTime)}
	if err := j.commit(n); err != nil {
		return err
	}
	j.leased = n.Lease
	return nil
}

// publish syncs, once, what leads to the journal. That waits for the first write, since many sandboxes make none.
func (j *Journal) publish() error {
	if j.published {
		return nil
	}
	paths := append([]string{filepath.Join(j.dir, headerFile), filepath.Dir(j.store.Dir())}, j.options.Leads...)
	for dir := j.dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		paths = append(paths, dir)
	}
	// The caller's thread may be confined, and the goroutines' are not. Side by side, they share the waits for the disk.
	results := make(chan error)
	for _, path := range paths {
		go func() { results <- disk.Sync(path) }()
	}
	var all error
	for range paths {
		if err := <-results; !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, syscall.EINVAL) {
			all = errors.Join(all, err)
		}
	}
	j.published = all == nil
	return all
}
