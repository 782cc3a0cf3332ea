package tarfile

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/jetable/jetable/internal/host/nofollow"
)

// An unpacker makes the entries of one archive, and knows which files are its own.
type unpacker struct {
	Options
	folder *nofollow.Folder
	root   string
	room   int64
	made   map[nofollow.ID]bool
	block  []byte
}

// locate returns the place in the folder of a name in the archive.
func (u *unpacker) locate(name string) (string, error) {
	if !nofollow.Valid(path.Clean(name)) {
		return "", fmt.Errorf("%.100q escapes from the folder", name)
	}
	return path.Join(u.root, name), nil
}

func (u *unpacker) add(ctx context.Context, header *tar.Header, content io.Reader) error {
	name, err := u.locate(header.Name)
	if err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		mode := header.FileInfo().Mode()&(fs.ModePerm|fs.ModeSticky) | 0o700 // so that it can be filled, and removed
		if err := u.folder.Make(name, nofollow.Info{Mode: fs.ModeDir | mode}); err != nil || !u.ExactModes {
			return err
		}
		return u.folder.Chmod(name, mode)
	case tar.TypeReg:
		return u.create(ctx, name, header, header.Size, content)
	case tar.TypeSymlink:
		return u.folder.Make(name, nofollow.Info{Mode: fs.ModeSymlink, Target: header.Linkname})
	case tar.TypeLink:
		return u.link(ctx, name, header)
	}
	return nil
}

func (u *unpacker) create(ctx context.Context, name string, header *tar.Header, size int64, content io.Reader) error {
	if u.room -= size; u.room < 0 {
		return ErrTooLarge
	}
	mode := fs.FileMode(header.Mode).Perm()
	f, err := u.folder.Create(name, mode)
	if err != nil {
		return err
	}
	info, err := nofollow.Stat(f)
	if err == nil {
		u.made[info.ID] = true
		err = u.fill(ctx, f, size, content)
	}
	if err == nil && u.ExactModes {
		err = f.Chmod(mode)
	}
	if err := errors.Join(err, f.Close()); err != nil || header.ModTime.IsZero() {
		return err
	}
	return u.folder.SetModTime(name, header.ModTime)
}

// fill leaves holes for zeros, which most of a machine's disk and memory are.
// A sparse entry gives any number of them without reading, so only ctx can interrupt it.
func (u *unpacker) fill(ctx context.Context, f *os.File, size int64, content io.Reader) error {
	for at := int64(0); at < size; at += blockSize {
		part := u.block[:min(blockSize, size-at)]
		_, err := io.ReadFull(content, part)
		if err == nil && (part[0] != 0 || !bytes.Equal(part[1:], part[:len(part)-1])) {
			_, err = f.WriteAt(part, at)
		}
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
	}
	return f.Truncate(size)
}

// link gives a further name only to what the archive held. A guest may
// have moved a folder with a hidden file to where the archive is unpacked.
func (u *unpacker) link(ctx context.Context, name string, header *tar.Header) error {
	original, err := u.locate(header.Linkname)
	if err != nil {
		return err
	}
	if info, _ := u.folder.Lstat(original); info.IsSymlink() {
		return u.folder.Make(name, info)
	}
	f, err := u.folder.OpenFile(original, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := nofollow.Stat(f)
	switch {
	case err != nil || !u.made[info.ID]:
		return fmt.Errorf("the archive has a hard link to %.100q, but not that file", header.Linkname)
	case u.CopyLinks:
		return u.create(ctx, name, header, info.Size, f)
	}
	return u.folder.Link(original, name)
}
