package lasting

import (
	"crypto/rand"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// Change notes that the sandbox has changed something at or below top, whose folder is not guest-only.
func (t *Tree) Change(top string) { t.changed[top] = true }

// A Draft takes what a sandbox has at the paths that it changed.
type Draft struct {
	tree  *Tree
	index index
}

// Keep adds a file that is as the tree has it.
func (d *Draft) Keep(name string) {
	d.index = append(d.index, recordOf(name, filepath.Base(d.tree.File(name))))
}

// Add has write make the file that is to be at a path.
func (d *Draft) Add(name string, write func(file string) error) error {
	data := rand.Text()
	d.index = append(d.index, recordOf(name, data))
	return write(filepath.Join(d.tree.Dir(), data))
}

// Leave replaces, in the store, all that is at or below each changed path with what fill drafts for it.
// Folders are replaced whole, since a mix of two installations would be neither. If it fails, the store is as it was.
func (t *Tree) Leave(fill func(top string, into *Draft) error) error {
	if t.Store == "" || t.Apart || len(t.changed) == 0 {
		return nil
	}
	return t.store.locked(func() error {
		old, err := readIndex(t.store.file(indexFile))
		if err = errors.Join(err, os.MkdirAll(t.Dir(), 0o700)); err != nil {
			return err
		}
		d := &Draft{t, slices.DeleteFunc(old, func(record string) bool { return t.replaces(pathOf(record)) })}
		for top := range t.changed {
			if err == nil && !t.replaces(path.Dir(top)) {
				err = fill(top, d)
			}
		}
		if err == nil {
			err = d.index.write(t.store.file(indexFile))
		}
		_, _ = t.store.sweep(true, false) // or the next one does
		return err
	})
}

func (t *Tree) replaces(name string) bool {
	for ; len(name) > 1; name = path.Dir(name) {
		if t.changed[name] {
			return true
		}
	}
	return false
}
