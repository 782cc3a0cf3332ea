// Package journal is the record of what was done to a folder: for each path, what it held before and after.
//
// Every change goes through a Journal, which first writes down what is at the
// path, then lets the change happen, then notes what it left. What is the user's
// is synced before it is replaced, so neither a crash nor a power cut loses it.
// What a step left is stored when it ends: at a Mark, or when someone else turns
// out to have changed the path. Their edit is the gap between two steps.
//
// The sandbox, each apply and each undo write journals of their own, and Read joins them.
//
// The paths come from a hostile guest, as does all that is in the folder. The
// journal follows no symlink, and its own files are named by number.
package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/host/computer"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// Options say more of a journal that is opened.
type Options struct {
	// Conversation is the Header's.
	Conversation bool
	// Now is where the folder is, if it has been moved or replaced.
	Now string
	// OnlyHeld opens a journal that takes only Hold and Mark, and so does not need the folder.
	OnlyHeld bool
	// EvenIfFull opens a journal that can record nothing, if the disk has no room for one. Only Careless operations then run.
	EvenIfFull bool
	// Urgent is for an undo, which spends the reserve that others keep.
	Urgent bool
	// Leads are further files without which the journal cannot be found.
	Leads []string
	// Ahead, unless nil, reports whether a path may be saved before it is at risk.
	Ahead func(path string, info nofollow.Info) bool
}

// A Journal records the changes to one folder. Its methods may be called from
// any goroutine, and run one at a time.
type Journal struct {
	dir     string
	folder  *nofollow.Folder
	store   *content.Store
	options Options
	// boot is read at the start, since the thread that writes may be confined.
	boot string

	mu                  sync.Mutex
	lock                *os.File
	lines, slots, notes *logFile
	// These count steps: in all, by earlier writers, and those that are synced and ended.
	count, first, synced, settled  int
	leased                         Mark
	started, published, newlySaved bool

	// open holds each path's step since the last mark.
	open map[string]*step
	// files holds what is known of each file that has been seen, whatever its name.
	files map[nofollow.ID]*file
	spool spool
	// pending are the notes that the next mark writes.
	pending []note
	// linked are the steps whose content is in savedDir.
	linked  []linked
	reserve reserve
	burst   burst
	asides  asides
	// careless lets an operation go on when the disk has no room to record it, and lost says that one has.
	careless, lost bool

	// speller keeps a file's steps under one path, where the folder has several for it.
	speller *nofollow.Speller
	// names holds paths that were seen to be one of several names of a file.
	names   map[nofollow.ID]map[string]bool
	scanned bool
}

// A step is a run of changes to one path with no mark, and nobody else's change, in between.
type step struct {
	name    string
	number  int
	existed bool
	// precious says that nothing else that is synced tells what was there before.
	precious bool
	// ahead says that no operation has come to it yet, and replaced that it has held another file than at first.
	ahead, replaced bool
	// unread says that it began with a file whose content was not saved.
	unread bool
	// attrs are those from before. They last unless the file is replaced or given another mode.
	attrs nofollow.Attrs
	mode  fs.FileMode

	// owed is what it has added to the reserve.
	owed int64

	left nofollow.Info
	file *file // nil where nothing is
}

// Open opens the journal in dir, or starts one, for the changes to folder.
func Open(dir, folder string, store *content.Store, options Options) (*Journal, error) {
	j := &Journal{
		dir: dir, store: store, options: options, boot: computer.Boot(), spool: spool{dir: dir},
		files: map[nofollow.ID]*file{}, names: map[nofollow.ID]map[string]bool{},
	}
	if err := j.start(folder); IsFull(err) && options.EvenIfFull {
		_, _, _ = j.lines.close(), j.slots.close(), j.notes.close()
		j.lines, j.slots, j.notes = &logFile{}, &logFile{}, &logFile{}
	} else if err != nil {
		_ = j.release()
		return nil, fmt.Errorf("open the undo journal of %s: %w", folder, err)
	}
	j.open = map[string]*step{}
	return j, nil
}

func (j *Journal) start(folder string) (err error) {
	now := j.options.Now
	if now == "" && !j.options.OnlyHeld {
		if folder, err = filepath.EvalSymlinks(folder); err != nil {
			return err
		}
		now = folder
	}
	var identity *nofollow.Identity
	if now != "" {
		if j.folder, err = nofollow.OpenResolved(now); err != nil {
			return err
		}
		j.speller, identity = j.folder.Speller(), new(j.folder.Identity())
	}
	if j.lock, err = disk.TryLock(filepath.Join(j.dir, lockFile)); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(j.dir, savedDir), 0o700); err != nil {
		return err
	}
	h, err := ReadHeader(j.dir)
	known := err == nil
	if !known && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if known && string(h.Folder) != folder {
		return fmt.Errorf("%s is the journal of %s", j.dir, h.Folder)
	}
	if !known || identity != nil && (h.Identity == nil || !h.Identity.Same(*identity)) {
		write := disk.WriteJSON[Header]
		if known {
			write = disk.WriteDurably[Header]
		}
		if err := write(filepath.Join(j.dir, headerFile), Header{version, disk.RawString(folder), identity, identityOf(j.dir), j.options.Conversation}); err != nil {
			return err
		}
	}
	return j.resume()
}

// resume carries on after the steps of an earlier process, which may have been killed.
func (j *Journal) resume() error {
	s, err := load(j.dir)
	if err != nil {
		return err
	}
	j.count = len(s.lines)
	j.first, j.settled = j.count, j.count
	for _, l := range s.lines {
		l.Time.witness()
	}
	for n := range s.saved {
		if n >= j.count {
			_ = os.Remove(savedPath(j.dir, n))
		} else if state, left := decodeSlot(s.slots, n); state != slotAbsent && (state < slotPresent || left.ID.Inode == s.lines[n].ID[1]) {
			j.giveBack(n) // The file may have been linked, and then not removed.
		}
	}
	if j.lines, err = openLog(filepath.Join(j.dir, stepsFile), s.linesLength); err != nil {
		return err
	}
	if j.slots, err = openLog(filepath.Join(j.dir, leftFile), int64(j.count)*slotSize); err != nil {
		return err
	}
	j.notes, err = openLog(filepath.Join(j.dir, notesFile), s.notesLength)
	if err == nil && j.count > 0 { // A writer that was killed has not synced them.
		j.lines.dirty, j.slots.dirty = true, true
	}
	return err
}

// Folder returns the folder whose changes are recorded. It closes with the journal.
func (j *Journal) Folder() *nofollow.Folder { return j.folder }

// Store returns where the journal keeps content.
func (j *Journal) Store() *content.Store { return j.store }

// Close settles the journal, and releases it. If that fails, undo still works.
func (j *Journal) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.open == nil {
		return nil
	}
	err := j.settle()
	j.open = nil
	return errors.Join(err, j.release())
}

func (j *Journal) release() error {
	j.asides.stop()
	errs := []error{j.spool.close()}
	for _, f := range []*logFile{j.lines, j.slots, j.notes, {File: j.lock}} {
		errs = append(errs, f.close())
	}
	if j.folder != nil {
		errs = append(errs, j.folder.Close())
	}
	return errors.Join(errs...)
}

// locked runs do unless the journal is closed.
func (j *Journal) locked(do func() error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.open == nil {
		return fs.ErrClosed
	}
	return do()
}
