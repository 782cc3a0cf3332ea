// Package tarfile packs a folder as a tar archive, and unpacks one into a folder.
//
// It distrusts both, since a guest may have written the archive, and may be
// changing the folder meanwhile. No link is ever followed, nothing that exists is
// overwritten, and neither way passes a device, an owner or a set-id bit.
package tarfile

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/jetable/jetable/internal/host/nofollow"
)

const (
	blockSize = 64 << 10
	stickyBit = 0o1000
)

// PackDir writes the given entries, which have no content, and then all that is in dir.
func PackDir(w io.Writer, dir string, first ...*tar.Header) error {
	folder, err := nofollow.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return Pack(w, folder, ".", ".", first...)
}

// Pack is PackDir for what is at root in folder, which the archive calls name. Files,
// folders and symbolic links are packed, as root's. A hard link is packed as a copy.
func Pack(w io.Writer, folder *nofollow.Folder, root, name string, first ...*tar.Header) error {
	buffered := bufio.NewWriterSize(w, blockSize)
	archive := tar.NewWriter(buffered)
	for _, header := range first {
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
	}
	err := folder.Walk(root, func(file string, info nofollow.Info, err error) error {
		below, _ := filepath.Rel(root, file)
		// Left to itself the writer rounds, and so may date a file in the future.
		header := &tar.Header{Name: path.Join(name, below), Mode: int64(info.Mode.Perm()), ModTime: info.ModTime.Truncate(time.Second)}
		switch {
		case err != nil, header.Name == ".":
			return err
		case info.IsDir():
			if header.Typeflag = tar.TypeDir; info.Mode&fs.ModeSticky != 0 {
				header.Mode |= stickyBit
			}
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
		return err // the archive is left without its end
	}
	return errors.Join(archive.Close(), buffered.Flush())
}
