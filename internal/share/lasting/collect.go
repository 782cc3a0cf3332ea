package lasting

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/jetable/jetable/internal/host/dirs"
)

// Collect removes the stores that no sandbox has started with or changed for maxAge, and all
// data that nothing names. What an existing sandbox has pinned stays. It returns the bytes freed.
func Collect(d dirs.Dirs, maxAge time.Duration, dryRun bool) (freed int64, err error) {
	entries, _ := os.ReadDir(stores(d))
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		s := store{d, entry.Name()}
		err = errors.Join(err, s.locked(func() error {
			n, err := s.collect(maxAge, dryRun)
			freed += n
			return err
		}))
	}
	return freed, err
}

func (s store) collect(maxAge time.Duration, dryRun bool) (int64, error) {
	info, err := os.Stat(s.file(""))
	if err != nil {
		return 0, nil //nolint:nilerr // Another has just collected it.
	}
	wanted := time.Since(info.ModTime()) < maxAge
	if wanted || dryRun {
		return s.sweep(wanted, dryRun)
	}
	if err := errors.Join(os.RemoveAll(s.file(epochFile)), os.RemoveAll(s.file(indexFile))); err != nil {
		return 0, err
	}
	freed, err := s.sweep(false, false)
	_, _ = os.Remove(s.file(dataDir)), os.Remove(s.file("")) // unless something is pinned
	return freed, err
}

// sweep deletes the data that no pin names, nor the index if that is wanted. The caller holds the lock.
func (s store) sweep(wanted, dryRun bool) (freed int64, err error) {
	var files []string
	sandboxes, _ := os.ReadDir(s.dirs.Sandboxes())
	for _, sandbox := range sandboxes {
		if sandbox.IsDir() {
			files = append(files, pinOf(s.dirs, sandbox.Name()))
		}
	}
	if wanted {
		files = append(files, s.file(indexFile))
	}
	used := map[string]bool{}
	for _, file := range files {
		x, err := readIndex(file)
		if err != nil {
			return 0, err
		}
		for _, record := range x {
			used[dataOf(record)] = true
		}
	}
	entries, _ := os.ReadDir(s.file(dataDir))
	for _, entry := range entries {
		if used[entry.Name()] {
			continue
		}
		if info, err := entry.Info(); err == nil {
			freed += info.Size()
		}
		if !dryRun {
			err = errors.Join(err, os.Remove(filepath.Join(s.file(dataDir), entry.Name())))
		}
	}
	return freed, err
}
