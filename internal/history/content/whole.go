package content

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/jetable/jetable/internal/host/disk"
)

const (
	wholeSuffix = ".file"
	reserveFile = "reserve"
)

func (s *Store) wholePath(sum Sum) string {
	return filepath.Join(s.dir, hex.EncodeToString(sum[:])+wholeSuffix)
}

// Adopt stores a large file that nobody will write again, by a link. That takes no space, and Yield can give it back with none.
func (s *Store) Adopt(file *os.File, size int64) (Sum, error) {
	if size <= maxPiece {
		return s.Put(File{file}, size)
	}
	sum, err := SumOf(File{file}, size)
	if err != nil {
		return sum, err
	}
	s.mu.Lock()
	err = s.enter()
	s.mu.Unlock()
	if err != nil || s.hasPieces(sum) {
		return sum, err
	}
	if err := os.Link(file.Name(), s.wholePath(sum)); errors.Is(err, fs.ErrExist) {
		return sum, nil
	} else if err != nil {
		return sum, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.named = true
	return sum, errors.Join(file.Chmod(0o600), file.Sync())
}

// hasPieces looks for each, since a Sweep that was cut short may have left a part of a tree.
func (s *Store) hasPieces(sum Sum) bool {
	has := func(sum Sum) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		at, ok := s.blobs[sum]
		return sum.IsZero() || ok && at.safe()
	}
	all := has(sum)
	return all && s.walk(sum, func(r reference, _ bool) { all = all && has(r.sum) }) == nil && all
}

// Yield returns where the store has a content as a file of its own, if it does. On a full disk it may be moved away.
func (s *Store) Yield(sum Sum) string { return s.wholePath(sum) }

// Reserved returns how much space is set aside.
func (s *Store) Reserved() int64 {
	info, err := os.Stat(filepath.Join(s.dir, reserveFile))
	if err != nil {
		return 0
	}
	return info.Size()
}

// Reserve sets just that much space aside, if the disk has it, and returns how much there is.
func (s *Store) Reserve(size int64) int64 {
	_ = os.MkdirAll(s.dir, 0o700)
	f, err := os.OpenFile(filepath.Join(s.dir, reserveFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return 0
	}
	defer f.Close()
	switch have, err := f.Seek(0, io.SeekEnd); {
	case err != nil:
	case have > size:
		_ = f.Truncate(size)
	case have < size && disk.Free(s.dir) > size-have && disk.Allocate(f, size) != nil:
		// Zeros would take no space where the file system compresses.
		if _, err := io.CopyN(f, rand.Reader, size-have); err != nil {
			_ = f.Truncate(have)
		}
	}
	return s.Reserved()
}

// Release gives up what Reserve set aside.
func (s *Store) Release() { _ = os.Remove(filepath.Join(s.dir, reserveFile)) }
