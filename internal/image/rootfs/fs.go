package rootfs

import (
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/image/ext4"
)

// Open makes the tree an fs.FS. Links are followed within it.
func (t *Tree) Open(name string) (fs.File, error) {
	node, err := t.walk(name, false)
	if !fs.ValidPath(name) {
		err = fs.ErrInvalid
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return &file{t.disk.Open(node), info{path.Base(name), node}, slices.Sorted(maps.Keys(node.Children))}, nil
}

type file struct {
	io.Reader
	info     info
	unlisted []string
}

func (f *file) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *file) Close() error               { return nil }

func (f *file) ReadDir(n int) (entries []fs.DirEntry, err error) {
	if n > 0 && len(f.unlisted) == 0 {
		return nil, io.EOF
	}
	for ; len(f.unlisted) > 0 && (n <= 0 || len(entries) < n); f.unlisted = f.unlisted[1:] {
		entries = append(entries, fs.FileInfoToDirEntry(info{f.unlisted[0], f.info.node.Children[f.unlisted[0]]}))
	}
	return entries, nil
}

type info struct {
	name string
	node *ext4.Node
}

var fileTypes = map[ext4.Kind]fs.FileMode{
	ext4.Dir: fs.ModeDir, ext4.Symlink: fs.ModeSymlink, ext4.Pipe: fs.ModeNamedPipe,
	ext4.Block: fs.ModeDevice, ext4.Char: fs.ModeDevice | fs.ModeCharDevice,
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return i.node.Size() }
func (i info) Mode() fs.FileMode  { return fileTypes[i.node.Kind] | fs.FileMode(i.node.Perm).Perm() }
func (i info) ModTime() time.Time { return i.node.ModTime }
func (i info) IsDir() bool        { return i.node.Kind == ext4.Dir }
func (i info) Sys() any           { return nil }
