package cache

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// block is the least that a file takes.
const block = 4096

// grew trims the cache at a sandbox's first download, and then after each twentieth of the limit.
func (c *Cache) grew(size int64) {
	added := c.added.Add(size + block)
	if !c.trimming.TryLock() {
		return
	}
	defer c.trimming.Unlock()
	if !c.trimmed || added > c.Limit/20 {
		c.added.Add(-added)
		c.trimmed = true
		c.Trim(time.Time{}, false)
	}
}

// Trim removes what has not been used since a time, and then what is over the limit. It returns the bytes that go.
func (c *Cache) Trim(since time.Time, dryRun bool) (freed int64) {
	type file struct {
		path string
		fs.FileInfo
	}
	var files []file
	_ = filepath.WalkDir(c.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				files = append(files, file{path, info})
			}
		}
		return nil // another process may be trimming too
	})
	slices.SortFunc(files, func(a, b file) int { return b.ModTime().Compare(a.ModTime()) })
	var kept int64
	for _, f := range files {
		stale := f.ModTime().Before(since) || strings.HasPrefix(f.Name(), draftPrefix) && time.Since(f.ModTime()) > time.Hour
		if !stale {
			kept += f.Size() + block
		}
		if (stale || kept > c.Limit-c.Limit/20) && (dryRun || os.Remove(f.path) == nil) {
			freed += f.Size()
		}
	}
	return freed
}
