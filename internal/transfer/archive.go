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
)

// pack writes the files, folders and links at root to w, under name.
func pack(w io.Writer, root, name string) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	archive := tar.NewWriter(buffered)
	err := filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		link, _ := os.Readlink(file)
		header, err := tar.FileInfoHeader(info, link)
		if err != nil {
			return err
		}
		header.Name = path.Join(name, strings.TrimPrefix(file, root))
		if err := archive.WriteHeader(header); err != nil || !entry.Type().IsRegular() {
			return err
		}
		f, err := os.Open(file)
		if err != nil {
			return err
		}
		defer f.Close()
		_, err = io.Copy(archive, f)
		return err
	})
	if err != nil {
		return err
	}
	return errors.Join(archive.Close(), buffered.Flush())
}

// unpack fills the empty folder stage from an archive of the one name top.
func unpack(r io.Reader, stage, top string) (skipped []string, err error) {
	root, err := os.OpenRoot(stage)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return skipped, nil
		} else if err != nil {
			return nil, err
		}
		name, mode := path.Clean(header.Name), fs.FileMode(header.Mode).Perm()
		if name != top && !strings.HasPrefix(name, top+"/") {
			return nil, fmt.Errorf("the sandbox sent %.100q, which was not asked for", header.Name)
		}
		switch header.Typeflag {
		case tar.TypeDir:
			err = root.Mkdir(name, mode|0o700)
		case tar.TypeReg, tar.TypeGNUSparse:
			if err = create(root, name, mode, archive); err == nil {
				err = root.Chtimes(name, header.ModTime, header.ModTime)
			}
		case tar.TypeSymlink:
			err = root.Symlink(header.Linkname, name)
		case tar.TypeLink:
			err = root.Link(path.Clean(header.Linkname), name)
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

func create(root *os.Root, name string, mode fs.FileMode, content io.Reader) error {
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}

// merge moves from to to, and follows no link on either side.
func merge(from, to string) error {
	source, err := os.Lstat(from)
	if err != nil {
		return err
	}
	target, err := os.Lstat(to)
	switch {
	case err != nil || !source.IsDir() && !target.IsDir():
		return os.Rename(from, to)
	case source.IsDir() != target.IsDir():
		return fmt.Errorf("%s is in the way: only one of it and its copy is a folder; move it, or copy to another place", to)
	}
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		if err == nil {
			err = merge(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()))
		}
	}
	return err
}
