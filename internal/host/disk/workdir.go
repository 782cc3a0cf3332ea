package disk

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// A WorkDir is a folder that is being filled. It is removed unless it is
// committed: by Close, or after a crash by the next NewWorkDir beside it.
type WorkDir struct {
	Path string
	lock *os.File
}

// NewWorkDir makes an empty folder in parent, which holds nothing but work folders.
func NewWorkDir(parent string) (*WorkDir, error) {
	SweepWorkDirs(parent)
	w, err := claimName(parent)
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(w.Path, 0o700); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// claimName locks a new name. A sweep can remove the lock's file before it is locked, and another is then tried.
func claimName(parent string) (*WorkDir, error) {
	for {
		path := filepath.Join(parent, rand.Text()[:12])
		lock, err := lock(path+".lock", syscall.LOCK_EX)
		if err != nil {
			return nil, err
		}
		if err = StillNamed(lock); err == nil {
			return &WorkDir{Path: path, lock: lock}, nil
		}
		_ = lock.Close()
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
}

// SweepWorkDirs removes the work folders in parent whose makers have died, and locks that were left alone.
func SweepWorkDirs(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), ".lock")
		if strings.Trim(name, ".") == "" { // which would name parent, or the folder above
			continue
		}
		path := filepath.Join(parent, name)
		if lock, err := TryLock(path + ".lock"); err == nil {
			(&WorkDir{Path: path, lock: lock}).Close()
		}
	}
}

// Commit renames the folder to path, once its files would survive a power cut.
func (w *WorkDir) Commit(path string) error {
	if err := SyncAll(w.Path); err != nil {
		return err
	}
	return os.Rename(w.Path, path)
}

// Close removes what was not committed.
func (w *WorkDir) Close() {
	if os.RemoveAll(w.Path) == nil {
		_ = os.Remove(w.Path + ".lock")
	}
	_ = w.lock.Close()
}

// Link gives a file that never changes a second name: a hard link, or a copy on another file system.
func Link(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	return Copy(from, to)
}
