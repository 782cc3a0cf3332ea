//go:build linux

// Package layer unpacks archives and the layers of images in a guest, whose own image may have no tar.
package layer

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// An entry named whiteout+NAME removes NAME, and one named opaque all else in its folder.
const (
	whiteout = ".wh."
	opaque   = ".wh..wh..opq"
)

// Unpack makes dir the root of this process, so that links lead where they will in the image, and unpacks an archive there.
func Unpack(dir string, in io.Reader, whiteouts bool) error {
	unix.Umask(0)
	if err := errors.Join(os.MkdirAll(dir, 0o755), unix.Chroot(dir), os.Chdir("/")); err != nil {
		return err
	}
	return apply("/", bufio.NewReaderSize(in, 256<<10), whiteouts)
}

func apply(root string, in io.Reader, whiteouts bool) error {
	fresh := map[string]bool{}
	for archive := tar.NewReader(in); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, in)
			return err
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		name := path.Join(root, path.Clean("/"+header.Name))
		switch hidden, isWhiteout := strings.CutPrefix(path.Base(name), whiteout); {
		case whiteouts && path.Base(name) == opaque:
			err = removeOlderIn(path.Dir(name), fresh)
		case whiteouts && isWhiteout:
			err = removeOlder(path.Join(path.Dir(name), hidden), fresh)
		default:
			for at := name; !fresh[at]; at = path.Dir(at) {
				fresh[at] = true
			}
			err = add(root, name, header, archive)
		}
		if err != nil {
			return fmt.Errorf("%.200q: %w", header.Name, err)
		}
	}
}

// removeOlder leaves what this layer has made, wherever in the archive that came.
func removeOlder(name string, fresh map[string]bool) error {
	if !fresh[name] {
		return os.RemoveAll(name)
	}
	if info, err := os.Lstat(name); err != nil || !info.IsDir() {
		return nil
	}
	return removeOlderIn(name, fresh)
}

func removeOlderIn(dir string, fresh map[string]bool) (err error) {
	entries, _ := os.ReadDir(dir) // no layer may have made it
	for _, entry := range entries {
		err = errors.Join(err, removeOlder(path.Join(dir, entry.Name()), fresh))
	}
	return err
}

func add(root, name string, header *tar.Header, content io.Reader) error {
	had, err := os.Lstat(name)
	if err != nil {
		err = os.MkdirAll(path.Dir(name), 0o755)
	} else if !had.IsDir() || header.Typeflag != tar.TypeDir {
		err = os.RemoveAll(name)
	}
	if err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		err = os.MkdirAll(name, 0o700)
	case tar.TypeReg, tar.TypeGNUSparse, tar.TypeCont:
		err = write(name, content)
	case tar.TypeSymlink:
		return errors.Join(os.Symlink(header.Linkname, name), os.Lchown(name, header.Uid, header.Gid))
	case tar.TypeLink:
		return os.Link(path.Join(root, path.Clean("/"+header.Linkname)), name)
	case tar.TypeFifo:
		err = unix.Mkfifo(name, 0o600)
	default: // the kernel makes the devices
		return nil
	}
	if err != nil {
		return err
	}
	// In this order, since a change of owner clears the set-id bits and the capabilities.
	err = errors.Join(os.Lchown(name, header.Uid, header.Gid), unix.Chmod(name, uint32(header.Mode&0o7777)), os.Chtimes(name, header.ModTime, header.ModTime))
	for key, value := range header.PAXRecords {
		if attribute, ok := strings.CutPrefix(key, "SCHILY.xattr."); ok {
			_ = unix.Setxattr(name, attribute, []byte(value), 0) // some are another system's
		}
	}
	return err
}

func write(name string, content io.Reader) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}
