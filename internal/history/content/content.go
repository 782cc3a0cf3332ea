// Package content stores what files once held, by hash, for all of a project's receipts.
//
// A small file is one blob. A large one is cut where its content says, so that
// an edit leaves the other pieces as they were, and a tree of blobs lists them.
// Only the host writes here, and it hashes what it stores, so a guest cannot
// make one content stand for another.
//
//	lock        shared by writers, and Sweep's alone
//	NAME.pack   blobs, each after its sum and length; one process appends to it
//	NAME.index  the sums and lengths of the pack's blobs that have been synced
//	SUM.file    a deleted file, as it was
//	reserve     space that is given up when an undo finds the disk full
package content

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"sync"
)

// A Sum identifies a file's content, together with its size. The zero Sum is none.
type Sum [sha256.Size]byte

// Empty is the sum of an empty file, which needs no storing.
var Empty Sum = sha256.Sum256(nil)

// IsZero reports whether there is no sum.
func (s Sum) IsZero() bool { return s == Sum{} }

// MarshalText writes it in hexadecimal.
func (s Sum) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, s[:]), nil }

// UnmarshalText reads what MarshalText wrote.
func (s *Sum) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(s)) {
		return fmt.Errorf("%.80q is not a sum", text)
	}
	_, err := hex.Decode(s[:], text)
	return err
}

// ErrMissing means that the store lacks a content, or has it damaged.
var ErrMissing = errors.New("its saved content is missing or damaged")

// A Store is one project's content. It may be used from several goroutines, and
// by several processes. It touches the disk only when it is first used.
type Store struct {
	dir string

	// writing is held for a whole Put, and is taken before mu.
	writing sync.Mutex

	mu    sync.Mutex
	lock  *os.File // held from the first write on
	blobs map[Sum]place
	packs map[string]*pack
	own   *pack // the one that this process appends to
	// reading is the pack that was last read.
	reading *os.File
	// named says that the folder has a new name that is not synced.
	named  bool
	record []byte // room for the blob that is being added
}

// Open returns the store in dir.
func Open(dir string) *Store { return &Store{dir: dir} }

// Dir returns the store's folder.
func (s *Store) Dir() string { return s.dir }

// Close syncs what was stored, and lets Sweep in. The store can be used again.
func (s *Store) Close() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.leavePack()
	for _, f := range []*os.File{s.reading, s.lock} {
		if f != nil {
			_ = f.Close()
		}
	}
	s.lock, s.reading, s.blobs, s.packs = nil, nil, nil, nil
	return err
}
