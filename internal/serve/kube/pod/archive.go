package pod

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/jetable/jetable/internal/host/tarfile"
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
	version := &tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{versionKey: archiveVersion}}
	if err := tarfile.PackDir(compressor, dir, version); err != nil {
		return err
	}
	return compressor.Close()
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
	version := ""
	err = tarfile.UnpackDir(context.Background(), decompressor, dir, tarfile.Options{Filter: func(header *tar.Header) (bool, error) {
		switch {
		case version == "":
			if version = header.PAXRecords[versionKey]; version != archiveVersion {
				return false, fmt.Errorf("it has version %.20q, and this jetable reads version %s", version, archiveVersion)
			}
			return false, nil
		case header.Typeflag == tar.TypeSymlink:
			return true, checkLink(header.Linkname, baked)
		}
		return tarfile.Private(header)
	}})
	if err == nil && version == "" {
		return io.ErrUnexpectedEOF
	}
	return err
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
