package transfer

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/host/tarfile"
)

// unpack fills stage, an empty folder in folder, from an archive of the one name top.
func unpack(ctx context.Context, r io.Reader, folder *nofollow.Folder, stage, top string) (skipped []string, err error) {
	kinds := []byte{tar.TypeReg, tar.TypeDir, tar.TypeSymlink, tar.TypeLink}
	err = tarfile.Unpack(ctx, r, folder, stage, tarfile.Options{CopyLinks: true, Filter: func(header *tar.Header) (bool, error) {
		if header.Name != top && !strings.HasPrefix(header.Name, top+"/") {
			return false, fmt.Errorf("the sandbox sent %.100q, which was not asked for", header.Name)
		}
		if !slices.Contains(kinds, header.Typeflag) && len(skipped) < 100 {
			skipped = append(skipped, fmt.Sprintf("%.200s", header.Name))
		}
		return true, nil
	}})
	return skipped, err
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
