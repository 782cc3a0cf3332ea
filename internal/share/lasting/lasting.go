// Package lasting keeps a project's guest-only files from one sandbox to the next.
//
//	STORE/index      the tree as the last sandbox left it
//	STORE/data/NAME  a file, symlink or empty folder, which never changes
//	STORE/epoch      a name that is new whenever the store is
//
// A sandbox pins the index that it starts with, by a link in its own folder, and the share lays its
// writes over that. So a start copies nothing, and no two sandboxes write to one file. When it ends, each
// guest-only folder that it changed replaces the store's. Data goes once no index or pin names it.
//
// All of it was written by a guest. No name that it chose reaches the host's disk, and only the same project's guests read it.
package lasting

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
)

const indexFile, dataDir, epochFile, pinFile = "index", "data", "epoch", "guest-only"

// Terms say how a sandbox uses a store.
type Terms struct {
	// Store names it. Without one, guest-only folders are on the guest's disk, and go with the sandbox.
	Store string `json:"store,omitempty"`
	// Apart says that the sandbox leaves nothing in it.
	Apart bool `json:"apart,omitempty"`
	// Setup says that the sandbox starts without the store's folders, and leaves its own only if it becomes an image.
	Setup bool `json:"setup,omitempty"`
}

func stores(d dirs.Dirs) string { return filepath.Join(d.State, "guest-only") }

// A store is one project's, for one platform.
type store struct {
	dirs dirs.Dirs
	name string
}

func (s store) file(name string) string { return filepath.Join(stores(s.dirs), s.name, name) }

// locked keeps out whoever else would pin the index, replace it or delete data.
func (s store) locked(do func() error) error {
	lock, err := disk.Lock(context.Background(), s.file("")+".lock", nil)
	if err != nil {
		return err
	}
	defer lock.Close()
	return do()
}

func (s store) touch() { _ = os.Chtimes(s.file(""), time.Now(), time.Now()) } // or it is collected sooner

func pinOf(d dirs.Dirs, sandbox string) string { return filepath.Join(d.Sandboxes(), sandbox, pinFile) }

// Pin gives a new sandbox the store's tree as it is now.
func (t Terms) Pin(d dirs.Dirs, sandbox string) error {
	s := store{d, t.Store}
	if _, err := os.Stat(s.file(indexFile)); t.Store == "" || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	s.touch()
	return s.locked(func() error { return link(s.file(indexFile), pinOf(d, sandbox)) })
}

// Repin is Pin for one that may have another.
func (t Terms) Repin(d dirs.Dirs, sandbox string) error {
	if err := os.RemoveAll(pinOf(d, sandbox)); err != nil {
		return err
	}
	return t.Pin(d, sandbox)
}

// PinLike gives a new sandbox the tree that another, which must stay meanwhile, was started with.
func (t Terms) PinLike(d dirs.Dirs, sandbox, other string) error {
	return link(pinOf(d, other), pinOf(d, sandbox))
}

func link(from, to string) error {
	if err := disk.Link(from, to); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Epoch returns a name that changes when the store is collected, so that what filled it can be run again.
func (t Terms) Epoch(d dirs.Dirs) string {
	if t.Store == "" {
		return ""
	}
	s := store{d, t.Store}
	epoch, err := os.ReadFile(s.file(epochFile))
	if err != nil {
		epoch = []byte(rand.Text())
		// If it cannot be stored, the next start has another.
		_ = s.locked(func() error {
			if first, err := os.ReadFile(s.file(epochFile)); err == nil {
				epoch = first
				return nil
			}
			return disk.WriteFile(s.file(epochFile), epoch, 0o600)
		})
	}
	s.touch()
	return string(epoch)
}

// A Tree is what one sandbox was started with. Its paths are the guest's absolute ones. It is not safe for concurrent use.
type Tree struct {
	Terms
	store   store
	index   index
	changed map[string]bool
}

// Open returns a sandbox's pinned tree.
func (t Terms) Open(d dirs.Dirs, sandbox string) (*Tree, error) {
	x, err := readIndex(pinOf(d, sandbox))
	return &Tree{Terms: t, store: store{d, t.Store}, index: x, changed: map[string]bool{}}, err
}

// Empty reports whether the tree, which may be nil, has no files.
func (t *Tree) Empty() bool { return t == nil || len(t.index) == 0 }

// Dir holds all that File returns.
func (t *Tree) Dir() string { return t.store.file(dataDir) }

// File returns where the file at a path is stored, or "". It must not be changed.
func (t *Tree) File(name string) string {
	for data := range t.index.after(recordOf(name, "")) {
		return filepath.Join(t.Dir(), data)
	}
	return ""
}

// Beneath reports whether the tree, which may be nil, has anything below a folder.
func (t *Tree) Beneath(dir string) bool {
	if t.Empty() {
		return false
	}
	for range t.index.after(dir + "/") {
		return true
	}
	return false
}

// Names lists a folder.
func (t *Tree) Names(dir string) (names []string) {
	for rest := range t.index.after(dir + "//") {
		name, _, _ := strings.Cut(rest, "/")
		names = append(names, name)
	}
	return names
}
