package tarfile

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"time"

	"github.com/jetable/jetable/internal/host/nofollow"
)

// maxEntries bounds what an archive of empty files can take of the disk.
const maxEntries = 4_000_000

// ErrTooLarge means that Options.MaxBytes was passed.
var ErrTooLarge = errors.New("the files are too large")

// Options say what is taken from an archive, and how.
type Options struct {
	// Filter sees each entry first, with a clean name, and may change it. Its error ends the
	// unpacking. Whatever it says, only files, folders and links of both kinds are made.
	Filter func(*tar.Header) (take bool, err error)
	// MaxBytes, unless it is zero, bounds the sum of the files' sizes, holes included.
	MaxBytes int64
	// ExactModes passes over the umask, and keeps a folder's sticky bit.
	ExactModes bool
	// CopyLinks makes a hard link a copy, as cp -r does. A folder that a guest is
	// changing needs it: a link is made by name, and the name could be another file's by then.
	CopyLinks bool
}

// Private is a Filter for jetable's own files. They become the user's alone, and new.
// It refuses what is neither a file nor a folder.
func Private(header *tar.Header) (bool, error) {
	header.Mode, header.ModTime = 0o600, time.Time{}
	if header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeDir {
		return false, fmt.Errorf("%.100q is neither a file nor a folder", header.Name)
	}
	return true, nil
}

// UnpackDir fills dir, which exists. It reads r to its end, where a compressed archive has its checksum.
func UnpackDir(ctx context.Context, r io.Reader, dir string, o Options) error {
	folder, err := nofollow.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return Unpack(ctx, r, folder, ".", o)
}

// Unpack is UnpackDir for the folder at root in folder. A folder must come before what is in it.
func Unpack(ctx context.Context, r io.Reader, folder *nofollow.Folder, root string, o Options) error {
	u := &unpacker{
		Options: o, folder: folder, root: root, room: cmp.Or(o.MaxBytes, math.MaxInt64),
		made: map[nofollow.ID]bool{}, block: make([]byte, blockSize),
	}
	archive := tar.NewReader(r)
	for range maxEntries + 1 {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, r)
			return err
		}
		if err != nil {
			return err
		}
		if header.Name = path.Clean(header.Name); header.Typeflag == tar.TypeGNUSparse {
			header.Typeflag = tar.TypeReg
		}
		take, err := o.Filter(header)
		if take && err == nil {
			err = u.add(ctx, header, archive)
		}
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
	}
	return fmt.Errorf("there are over %d files", maxEntries)
}
