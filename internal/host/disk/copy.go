package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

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
