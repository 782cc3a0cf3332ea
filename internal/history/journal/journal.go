// Package journal remembers what a folder held before it was changed.
//
// Every change goes through a Journal, which first writes down what is at the
// path, then lets the change happen, then notes what it left. So a process
// killed at any point has lost nothing, and a later reader can tell the
// writer's work from the user's. Nothing is read or copied until a path is
// about to change. Nothing is synced either: a journal survives a crash of the
// process, not of the computer.
//
// The paths come from a hostile guest, as does all that is in the folder. The
// journal follows no symlink, and its own files are named by number.
package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// A Journal records the changes to one folder. Its methods may be called from
// any goroutine, and run one at a time.
type Journal struct {
	dir    string
	folder *nofollow.Folder

	mu     sync.Mutex
	lock   *os.File
	lines  *os.File
	slots  *os.File
	length int64 // of lines
	count  int   // of steps
	clock  Mark  // the latest time given out
	// open holds each path's step since the last mark.
	open map[string]*step
	// speller keeps a file's steps under one path, where the folder has several for it.
	speller *nofollow.Speller
	// borrowed holds the steps whose content was saved by a link, not a copy.
	borrowed map[nofollow.ID]int
	// names holds paths that were seen to be one of several names of a file.
	names   map[nofollow.ID]map[string]bool
	scanned bool
}

// step is a run of changes to one path with no mark, and nobody else's change, in between.
type step struct {
	number  int
	existed bool
	// unsaved says that the path held a regular file, whose content is still only there.
	unsaved bool
	left    nofollow.Info
}

// Open opens the journal in dir, or starts one, for the changes to folder.
func Open(dir, folder string) (*Journal, error) {
	j := &Journal{
		dir: dir, open: map[string]*step{},
		borrowed: map[nofollow.ID]int{}, names: map[nofollow.ID]map[string]bool{},
	}
	if err := j.start(folder); err != nil {
		_ = j.Close()
		return nil, fmt.Errorf("open the undo journal of %s: %w", folder, err)
	}
	return j, nil
}

func (j *Journal) start(folder string) (err error) {
	if folder, err = filepath.EvalSymlinks(folder); err != nil {
		return err
	}
	if j.folder, err = nofollow.Open(folder); err != nil {
		return err
	}
	j.speller = j.folder.Speller()
	if j.lock, err = disk.TryLock(filepath.Join(j.dir, lockFile)); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(j.dir, savedDir), 0o700); err != nil {
		return err
	}
	switch known, err := Folder(j.dir); {
	case errors.Is(err, fs.ErrNotExist):
		if err := disk.WriteJSON(filepath.Join(j.dir, headerFile), header{version, disk.RawString(folder)}); err != nil {
			return err
		}
	case err != nil:
		return err
	case known != folder:
		return fmt.Errorf("%s is the journal of %s", j.dir, known)
	}
	if j.lines, err = os.OpenFile(filepath.Join(j.dir, stepsFile), os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
		return err
	}
	if j.slots, err = os.OpenFile(filepath.Join(j.dir, leftFile), os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
		return err
	}
	return j.resume()
}

// resume carries on after the steps of an earlier process, which may have been killed.
func (j *Journal) resume() error {
	steps, length, err := readSteps(j.dir)
	if err != nil {
		return err
	}
	j.count, j.length = len(steps), length
	for n, s := range steps {
		j.clock = max(j.clock, s.Time)
		// A file may have been linked and then not removed.
		if s.Before.Saved != "" && (!s.CutOff.IsZero() || s.Left.ID == s.Before.ID) {
			if saved, err := nofollow.Lstat(s.Before.Saved); err == nil && saved.Links > 1 {
				j.borrowed[s.Before.ID] = n
			}
		}
	}
	return j.lines.Truncate(length)
}

// Folder returns the folder whose changes are recorded. It closes with the journal.
func (j *Journal) Folder() *nofollow.Folder { return j.folder }

// Close releases the journal. All that it knows is already on disk.
func (j *Journal) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	var errs []error
	for _, f := range []*os.File{j.lines, j.slots, j.lock} {
		if f != nil {
			errs = append(errs, f.Close())
		}
	}
	if j.folder != nil && j.open != nil {
		errs = append(errs, j.folder.Close())
	}
	j.open = nil
	return errors.Join(errs...)
}

// Mark returns a point that the folder can be taken back to: each path is
// saved again before its next change.
func (j *Journal) Mark() (Mark, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.open == nil {
		return 0, fs.ErrClosed
	}
	clear(j.open)
	j.speller = j.folder.Speller()
	return j.now(), nil
}

// now is the time, but always later than before.
func (j *Journal) now() Mark {
	j.clock = max(j.clock+1, Mark(time.Now().UnixNano()))
	return j.clock
}

// stepFor returns the step that covers a change to path, where now is.
func (j *Journal) stepFor(path string, now nofollow.Info) (*step, error) {
	if s := j.open[path]; s != nil && s.left.Same(now) {
		return s, nil
	}
	text, err := json.Marshal(lineOf(j.now(), path, now))
	if err != nil {
		return nil, err
	}
	// What a failed write leaves has no newline, and the next line overwrites it.
	if _, err := j.lines.WriteAt(append(text, '\n'), j.length); err != nil {
		return nil, err
	}
	s := &step{number: j.count, existed: now.Exists, unsaved: now.IsFile(), left: now}
	j.length += int64(len(text)) + 1
	j.count++
	j.open[path] = s
	return s, nil
}

func (j *Journal) setSlot(s *step, state uint64, info nofollow.Info) error {
	_, err := j.slots.WriteAt(encodeSlot(state, info), int64(s.number)*slotSize)
	return err
}
