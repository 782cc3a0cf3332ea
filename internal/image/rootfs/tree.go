// Package rootfs stacks tar files, such as the layers of a container image, into an ext4 disk.
//
// Layers are hostile. Their names, links, owners and devices only ever exist
// in a tree in memory, and their contents in the one disk file: no name from a
// layer reaches the host's file system.
package rootfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/image/ext4"
)

// The limits on an image, beside ext4.MaxBytes.
const (
	MaxEntries  = 2_000_000
	maxPath     = 4095
	maxName     = 255
	maxSymlinks = 40
	maxRead     = 4 << 20
	// maxMemory bounds the names, targets and attributes that are held until Finish.
	maxMemory = 512 << 20
)

// A Tree is the file system that the layers so far make.
type Tree struct {
	disk            *ext4.Disk
	root            *ext4.Node
	entries, memory int
	// fresh holds the names that the current layer made or passed through, which its whiteouts spare.
	fresh map[place]bool
}

// A place is a name in a folder.
type place struct {
	dir  *ext4.Node
	name string
}

// New starts an empty tree, whose disk is file.
func New(file *os.File) *Tree {
	return &Tree{disk: ext4.New(file), root: newDir(), fresh: map[place]bool{}}
}

func newDir() *ext4.Node {
	return &ext4.Node{Kind: ext4.Dir, Perm: 0o755, Children: map[string]*ext4.Node{}}
}

// Finish completes the disk, and returns its size.
func (t *Tree) Finish() (int64, error) { return t.disk.Finish(t.root) }

// walk follows a path as a kernel would whose root is the tree's. With create, it makes missing folders.
func (t *Tree) walk(name string, create bool) (*ext4.Node, error) {
	trail, parts, links := []*ext4.Node{t.root}, strings.Split(name, "/"), 0
	for len(parts) > 0 {
		dir, part := trail[len(trail)-1], parts[0]
		parts = parts[1:]
		node := dir.Children[part]
		switch {
		case dir.Kind != ext4.Dir:
			return nil, errors.New("it is under something that is not a folder")
		case part == "" || part == ".":
			continue
		case part == "..":
			trail = trail[:max(len(trail)-1, 1)]
			continue
		case node == nil && !create:
			return nil, fs.ErrNotExist
		case node == nil:
			node = newDir()
			if err := t.put(place{dir, part}, node); err != nil {
				return nil, err
			}
		case node.Kind == ext4.Symlink:
			if links++; links > maxSymlinks {
				return nil, errors.New("its symbolic links go round in a loop")
			}
			if path.IsAbs(node.Target) {
				trail = trail[:1]
			}
			parts = append(strings.Split(node.Target, "/"), parts...)
			continue
		case create:
			t.fresh[place{dir, part}] = true
		}
		trail = append(trail, node)
	}
	return trail[len(trail)-1], nil
}

// locate returns the place of a path's last part, which it does not follow. The root's has no name.
func (t *Tree) locate(name string, create bool) (place, error) {
	if len(name) > maxPath {
		return place{}, errors.New("its path is too long")
	}
	above, base := path.Split(path.Clean("/" + name))
	dir, err := t.walk(above, create)
	return place{dir, base}, err
}

func (t *Tree) put(at place, node *ext4.Node) error {
	t.entries, t.memory = t.entries+1, t.memory+len(at.name)+len(node.Target)
	switch {
	case at.name == "" || len(at.name) > maxName || strings.Contains(at.name, "\x00"):
		return errors.New("no file can have that name")
	case t.entries > MaxEntries || t.memory > maxMemory:
		return fmt.Errorf("the image has more than %d files, or %d MiB of names and attributes", MaxEntries, maxMemory>>20)
	}
	at.name = strings.Clone(at.name) // or it would keep its whole path in memory
	at.dir.Children[at.name], t.fresh[at] = node, true
	return nil
}

// Exists reports whether the path leads anywhere.
func (t *Tree) Exists(name string) bool {
	_, err := t.walk(name, false)
	return err == nil
}

// Empty removes all that is in the folder at name.
func (t *Tree) Empty(name string) {
	if node, err := t.walk(name, false); err == nil {
		clear(node.Children)
	}
}

// Read returns the start of the file at name, or of each file in the folder at name.
func (t *Tree) Read(name string) [][]byte {
	node, err := t.walk(name, false)
	if err != nil {
		return nil
	}
	files := []*ext4.Node{node}
	for _, child := range slices.Sorted(maps.Keys(node.Children)) {
		files = append(files, node.Children[child])
	}
	var contents [][]byte
	left := int64(maxRead)
	for _, file := range files {
		if data, err := io.ReadAll(io.LimitReader(t.disk.Open(file), left)); err == nil && len(data) > 0 {
			contents, left = append(contents, data), left-int64(len(data))
		}
	}
	return contents
}
