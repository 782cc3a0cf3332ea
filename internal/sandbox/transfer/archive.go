package transfer

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/jetable/jetable/internal/host/nofollow"
)

// pack writes the files, folders and links at root, which is in folder, to w under name.
func pack(w io.Writer, folder *nofollow.Folder, root, name string) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	archive := tar.NewWriter(buffered)
	err := folder.Walk(root, func(file string, info nofollow.Info, err error) error {
		below, _ := filepath.Rel(root, file)
		header := &tar.Header{Name: path.Join(name, below), Mode: int64(info.Mode.Perm()), ModTime: info.ModTime}
		switch {
		case err != nil:
			return err
		case info.IsDir():
			header.Typeflag = tar.TypeDir
			return archive.WriteHeader(header)
		case info.IsSymlink():
			header.Typeflag, header.Linkname = tar.TypeSymlink, info.Target
			return archive.WriteHeader(header)
		case !info.IsFile():
			return nil
		}
		f, err := folder.OpenFile(file, os.O_RDONLY)
		if err != nil {
			return err
		}
		defer f.Close()
		header.Typeflag, header.Size = tar.TypeReg, info.Size
		if err = archive.WriteHeader(header); err == nil {
			_, err = io.Copy(archive, f)
		}
		return err
	})
	if err != nil {
		return err
	}
	return errors.Join(archive.Close(), buffered.Flush())
}

// unpack fills stage, an empty folder in folder, from an archive of the one name top.
func unpack(r io.Reader, folder *nofollow.Folder, stage, top string) (skipped []string, err error) {
	u := unpacker{folder, map[nofollow.ID]bool{}}
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return skipped, nil
		} else if err != nil {
			return nil, err
		}
		name := path.Clean(header.Name)
		if name != top && !strings.HasPrefix(name, top+"/") {
			return nil, fmt.Errorf("the sandbox sent %.100q, which was not asked for", header.Name)
		}
		switch staged := path.Join(stage, name); header.Typeflag {
		case tar.TypeDir:
			err = folder.Make(staged, nofollow.Info{Mode: fs.ModeDir | fs.FileMode(header.Mode).Perm() | 0o700})
		case tar.TypeReg, tar.TypeGNUSparse:
			err = u.create(staged, header, archive)
		case tar.TypeSymlink:
			err = folder.Make(staged, nofollow.Info{Mode: fs.ModeSymlink, Target: header.Linkname})
		case tar.TypeLink:
			err = u.repeat(staged, header, stage+"/"+path.Clean(header.Linkname))
		default:
			if len(skipped) < 100 {
				skipped = append(skipped, fmt.Sprintf("%.200s", name))
			}
		}
		if err != nil {
			return nil, err
		}
	}
}

// An unpacker writes files, and knows which are its own.
type unpacker struct {
	folder *nofollow.Folder
	made   map[nofollow.ID]bool
}

func (u unpacker) create(name string, header *tar.Header, content io.Reader) error {
	f, err := u.folder.Create(name, fs.FileMode(header.Mode).Perm())
	if err != nil {
		return err
	}
	info, err := nofollow.Stat(f)
	if err == nil {
		u.made[info.ID] = true
		_, err = io.Copy(f, content)
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return u.folder.SetModTime(name, header.ModTime)
}

// repeat makes a hard link's copy, as cp -r does. The guest may have moved a
// folder with a hidden file into the stage, so only what it sent is repeated.
func (u unpacker) repeat(name string, header *tar.Header, original string) error {
	if info, _ := u.folder.Lstat(original); info.IsSymlink() {
		return u.folder.Make(name, info)
	}
	f, err := u.folder.OpenFile(original, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer f.Close()
	if info, err := nofollow.Stat(f); err != nil || !u.made[info.ID] {
		return fmt.Errorf("the sandbox sent a hard link to %.100q, but not that file", header.Linkname)
	}
	return u.create(name, header, f)
}

// merge moves from to to, both in folder.
func merge(folder *nofollow.Folder, from, to string) error {
	source, errSource := folder.Lstat(from)
	target, errTarget := folder.Lstat(to)
	switch err := errors.Join(errSource, errTarget); {
	case err != nil:
		return err
	case !source.Exists || !target.Exists || !source.IsDir() && !target.IsDir():
		return folder.Rename(from, to)
	case source.IsDir() != target.IsDir():
		return fmt.Errorf("%s is in the way: only one of it and its copy is a folder; move it, or copy to another place", filepath.Join(folder.Path(), to))
	}
	names, err := folder.Names(from)
	for _, name := range names {
		if err == nil {
			err = merge(folder, path.Join(from, name), path.Join(to, name))
		}
	}
	return err
}

// removeAll removes what it can of name.
func removeAll(folder *nofollow.Folder, name string) {
	children, err := folder.Names(name)
	for _, child := range children {
		removeAll(folder, path.Join(name, child))
	}
	_ = folder.Remove(name, err == nil)
}
