package disk

import (
	"bytes"
	"errors"
	"io"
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

// WriteSparse makes a new file of size bytes. It leaves holes for zeros, which most of a machine's disk and memory are.
func WriteSparse(root *os.Root, name string, size int64, content io.Reader) error {
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	block, zeros := make([]byte, 64<<10), make([]byte, 64<<10)
	for at := int64(0); at < size && err == nil; at += int64(len(block)) {
		part := block[:min(int64(len(block)), size-at)]
		if _, err = io.ReadFull(content, part); err == nil && !bytes.Equal(part, zeros[:len(part)]) {
			_, err = f.WriteAt(part, at)
		}
	}
	return errors.Join(err, f.Truncate(size), f.Close())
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
