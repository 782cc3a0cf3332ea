package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/jetable/jetable/internal/host/nofollow"
)

// Copy copies a file to a new name. It shares blocks where the file system can, and holes stay holes.
func Copy(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return nofollow.CopyOut(to, source)
}

// Sync returns once a file's content, or a folder's names, would survive a power cut.
func Sync(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Barrier is the cheapest call after which a power cut cannot lose what was written to f, and yet keep
// a later write. It does not cover a new file's name. On macOS it orders only the writes to one drive.
func Barrier(f *os.File) error {
	for {
		if err := barrier(f); err == nil {
			return nil
		} else if !errors.Is(err, syscall.EINTR) {
			return &fs.PathError{Op: "sync", Path: f.Name(), Err: err}
		}
	}
}

// SyncAll is Sync for a folder and all that can be opened in it.
func SyncAll(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.IsDir() || entry.Type().IsRegular()) {
			err = Sync(path)
		}
		if errors.Is(err, fs.ErrPermission) {
			return nil
		}
		return err
	})
}
