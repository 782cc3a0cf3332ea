package pod

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/jetable/jetable/internal/host/disk"
)

// An archive is a folder as a compressed tar file. The files of the container's
// image are in it as links, so it holds only what the sandbox changed.
const (
	versionKey     = "JETABLE.version"
	archiveVersion = "1"
	window         = 1 << 20
)

func pack(w io.Writer, dir string) error {
	compressor, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window))
	if err != nil {
		return err
	}
	archive := tar.NewWriter(compressor)
	if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{versionKey: archiveVersion}}); err != nil {
		return err
	}
	if err := archive.AddFS(os.DirFS(dir)); err != nil {
		return err
	}
	return errors.Join(archive.Close(), compressor.Close())
}

// unpack fills dir. A link must lead to a file in baked.
func unpack(r io.Reader, dir, baked string) error {
	decompressor, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	if err != nil {
		return err
	}
	defer decompressor.Close()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	archive := tar.NewReader(decompressor)
	if first, err := archive.Next(); err != nil {
		return err
	} else if found := first.PAXRecords[versionKey]; found != archiveVersion {
		return fmt.Errorf("it has version %.20q, and this jetable reads version %s", found, archiveVersion)
	}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, decompressor) // as far as the checksum
			return err
		}
		if err != nil {
			return err
		}
		switch name := path.Clean(header.Name); header.Typeflag {
		case tar.TypeDir:
			err = root.MkdirAll(name, 0o700)
		case tar.TypeReg:
			err = disk.WriteSparse(root, name, header.Size, archive)
		case tar.TypeSymlink:
			if err = checkLink(header.Linkname, baked); err == nil {
				err = root.Symlink(header.Linkname, name)
			}
		default:
			err = fmt.Errorf("%.100q is neither a file, a folder nor a link", name)
		}
		if err != nil {
			return err
		}
	}
}

func checkLink(target, baked string) error {
	if target != filepath.Clean(target) || !strings.HasPrefix(target, baked+"/") {
		return fmt.Errorf("it has a link to %.100q, outside the container's images", target)
	}
	if info, err := os.Lstat(target); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("it needs %.200q, which this container image lacks; the image's tag must not be moved to another build", target)
	}
	return nil
}

// mirror makes to a folder like from, with links in place of the large files.
// The store hard-links those into each sandbox, and would copy them from another file system.
func mirror(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := filepath.Join(to, strings.TrimPrefix(path, from))
		switch {
		case entry.IsDir():
			return os.MkdirAll(target, 0o700)
		case filepath.Ext(path) == ".json":
			data, err := os.ReadFile(path)
			return errors.Join(err, os.WriteFile(target, data, 0o600))
		}
		return os.Symlink(path, target)
	})
}
