package rootfs

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"strings"

	"github.com/jetable/jetable/internal/image/ext4"
)

// An entry named whiteout+NAME removes NAME, and one named opaque all else in its folder.
const (
	whiteout = ".wh."
	opaque   = ".wh..wh..opq"
)

var kinds = map[byte]ext4.Kind{
	tar.TypeReg: ext4.File, tar.TypeGNUSparse: ext4.File, tar.TypeCont: ext4.File, tar.TypeDir: ext4.Dir,
	tar.TypeSymlink: ext4.Symlink, tar.TypeChar: ext4.Char, tar.TypeBlock: ext4.Block, tar.TypeFifo: ext4.Pipe,
}

// Apply puts a layer, which is a tar file, on the tree.
func (t *Tree) Apply(layer io.Reader) error {
	clear(t.fresh)
	for archive := tar.NewReader(layer); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		if err := t.Add(header, archive); err != nil {
			return fmt.Errorf("%.200q: %w", header.Name, err)
		}
	}
}

// AddFS copies the regular files of files to the folder at dir, as root's.
func (t *Tree) AddFS(dir string, files fs.FS) error {
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		f, err := files.Open(name)
		if err != nil {
			return err
		}
		defer f.Close()
		info, err := f.Stat()
		if err != nil {
			return err
		}
		return t.Add(&tar.Header{Typeflag: tar.TypeReg, Name: path.Join(dir, name), Mode: 0o644, Size: info.Size(), ModTime: info.ModTime()}, f)
	})
}

// Add applies one entry of a layer.
func (t *Tree) Add(header *tar.Header, content io.Reader) error {
	if header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	at, err := t.locate(header.Name, true)
	if err != nil {
		return err
	}
	if at.name == opaque {
		for name := range at.dir.Children {
			t.removeOlder(place{at.dir, name})
		}
		return nil
	}
	if name, ok := strings.CutPrefix(at.name, whiteout); ok {
		t.removeOlder(place{at.dir, name})
		return nil
	}
	if header.Typeflag == tar.TypeLink {
		return t.link(at, header.Linkname)
	}
	node, err := t.describe(header)
	if err != nil {
		return err
	}
	switch old := at.dir.Children[at.name]; {
	case node.Kind == ext4.File:
		err = t.disk.Store(node, content, header.Size)
	case node.Kind != ext4.Dir:
	case at.name == "":
		return nil // the root stays root's
	case old != nil && old.Kind == ext4.Dir:
		node.Children = old.Children
		*old, node = *node, old
	default:
		node.Children = map[string]*ext4.Node{}
	}
	if err != nil {
		return err
	}
	return t.put(at, node)
}

// removeOlder removes what earlier layers put at a place, and under it.
func (t *Tree) removeOlder(at place) {
	if !t.fresh[at] {
		delete(at.dir.Children, at.name)
	} else if node := at.dir.Children[at.name]; node != nil {
		for name := range node.Children {
			t.removeOlder(place{node, name})
		}
	}
}

func (t *Tree) link(at place, target string) error {
	from, err := t.locate(target, false)
	if err == nil {
		if node := from.dir.Children[from.name]; node != nil && node.Kind != ext4.Dir {
			return t.put(at, node)
		}
	}
	return fmt.Errorf("it is a hard link to %.200q, which is no file of the image", target)
}

func (t *Tree) describe(header *tar.Header) (*ext4.Node, error) {
	node := &ext4.Node{
		Kind: kinds[header.Typeflag], Perm: uint16(header.Mode & 0o7777), UID: uint32(header.Uid), GID: uint32(header.Gid),
		ModTime: header.ModTime, Major: uint32(header.Devmajor), Minor: uint32(header.Devminor),
	}
	switch {
	case node.Kind == 0:
		return nil, fmt.Errorf("its type %q is unknown", header.Typeflag)
	case min(header.Uid, header.Gid) < 0 || max(header.Uid, header.Gid) >= math.MaxUint32:
		return nil, errors.New("its owner is out of range")
	case node.Kind == ext4.Symlink:
		node.Target, node.Perm = strings.Clone(header.Linkname), 0o777
		if node.Target == "" || len(node.Target) > maxPath || strings.Contains(node.Target, "\x00") {
			return nil, errors.New("no symbolic link can have that target")
		}
	}
	for key, value := range header.PAXRecords {
		name, ok := strings.CutPrefix(key, "SCHILY.xattr.")
		// The others describe the computer that built the image.
		if ok && name != "security.selinux" && !strings.HasPrefix(name, "trusted.overlay.") {
			if node.Xattrs == nil {
				node.Xattrs = map[string]string{}
			}
			node.Xattrs[strings.Clone(name)] = strings.Clone(value)
			t.memory += len(key) + len(value)
		}
	}
	return node, ext4.CheckXattrs(node.Xattrs)
}
