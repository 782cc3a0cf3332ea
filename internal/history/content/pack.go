package content

import (
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/snappy"

	"github.com/jetable/jetable/internal/host/disk"
)

const (
	lockFile    = "lock"
	packSuffix  = ".pack"
	indexSuffix = ".index"

	// A blob's header is its sum, and the length of its compressed bytes.
	headerSize = sha256.Size + 4
	// fullPack is the size at which a pack takes no further file. It limits what Sweep copies in order to drop one blob.
	fullPack = 128 << 20
)

var maxStored = uint32(snappy.MaxEncodedLen(maxPiece))

// A pack is a file of blobs.
type pack struct {
	path string // without a suffix
	// indexed and scanned are where the blobs end that are known from the index, and in all.
	indexed, scanned int64
	indexSize        int64

	file    *os.File // while it is being written
	headers []byte   // of the blobs that are not synced
}

// A place is where a blob's header is.
type place struct {
	pack   *pack
	offset int64
	length uint32
}

func (p place) end() int64 { return p.offset + headerSize + int64(p.length) }

// safe reports whether a new reference to the blob survives all that a Sync does.
func (p place) safe() bool { return p.pack.file != nil || p.offset < p.pack.indexed }

func parseHeader(header []byte) (sum Sum, length uint32, ok bool) {
	length = binary.LittleEndian.Uint32(header[sha256.Size:])
	return Sum(header[:sha256.Size]), length, length > 0 && length <= maxStored
}

// load reads what is new in the indexes. With tails it also reads the blobs
// that they lack, since their writer is still at work or lost its power.
func (s *Store) load(tails bool) error {
	if s.blobs == nil {
		s.blobs, s.packs = map[Sum]place{}, map[string]*pack{}
	}
	entries, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		name, isPack := strings.CutSuffix(entry.Name(), packSuffix)
		if !isPack {
			continue
		}
		if s.packs[name] == nil {
			s.packs[name] = &pack{path: filepath.Join(s.dir, name)}
		}
		if p := s.packs[name]; p != s.own {
			err := s.readIndex(p)
			if err == nil && tails {
				err = s.scan(p)
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

func (s *Store) readIndex(p *pack) error {
	f, err := os.Open(p.path + indexSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	in, header := bufio.NewReaderSize(io.NewSectionReader(f, p.indexSize, 1<<62), 64<<10), make([]byte, headerSize)
	for {
		if _, err := io.ReadFull(in, header); err != nil {
			return nil
		}
		sum, length, ok := parseHeader(header)
		if !ok {
			return nil
		}
		at := place{p, p.indexed, length}
		s.blobs[sum], p.indexed, p.indexSize = at, at.end(), p.indexSize+headerSize
	}
}

// scan believes only the blobs that have their sums.
func (s *Store) scan(p *pack) error {
	header := make([]byte, headerSize)
	for p.scanned = max(p.scanned, p.indexed); ; {
		if err := s.readAt(p, header, p.scanned); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		sum, length, ok := parseHeader(header)
		if !ok {
			return nil
		}
		at := place{p, p.scanned, length}
		if _, err := s.read(sum, at); errors.Is(err, ErrMissing) {
			return nil
		} else if err != nil {
			return err
		}
		if _, known := s.blobs[sum]; !known {
			s.blobs[sum] = at
		}
		p.scanned = at.end()
	}
}

func (s *Store) readAt(p *pack, into []byte, offset int64) (err error) {
	if name := p.path + packSuffix; s.reading == nil || s.reading.Name() != name {
		_ = s.reading.Close()
		if s.reading, err = os.Open(name); err != nil {
			return err
		}
	}
	_, err = s.reading.ReadAt(into, offset)
	return err
}

func (s *Store) read(sum Sum, at place) ([]byte, error) {
	stored := make([]byte, at.length)
	if err := s.readAt(at.pack, stored, at.offset+headerSize); errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist) {
		return nil, ErrMissing
	} else if err != nil {
		return nil, err
	}
	if n, err := snappy.DecodedLen(stored); err != nil || n > maxPiece {
		return nil, ErrMissing
	}
	data, err := snappy.Decode(nil, stored)
	if err != nil || sha256.Sum256(data) != sum {
		return nil, ErrMissing
	}
	return data, nil
}

// blob returns the bytes that have a sum.
func (s *Store) blob(sum Sum) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at, ok := s.blobs[sum]; ok {
		if data, err := s.read(sum, at); !errors.Is(err, ErrMissing) {
			return data, err
		}
		delete(s.blobs, sum) // A Sweep may have moved it.
	}
	at, err := s.find(sum)
	if err != nil {
		return nil, err
	}
	return s.read(sum, at)
}

func (s *Store) find(sum Sum) (place, error) {
	if at, ok := s.blobs[sum]; ok {
		return at, nil
	}
	if err := s.load(true); err != nil {
		return place{}, err
	}
	if at, ok := s.blobs[sum]; ok {
		return at, nil
	}
	return place{}, ErrMissing
}

// enter keeps Sweep out, since what is stored from now on may rest on any blob.
func (s *Store) enter() (err error) {
	if s.lock != nil {
		return nil
	}
	if s.lock, err = disk.LockShared(filepath.Join(s.dir, lockFile)); err != nil {
		return err
	}
	s.blobs = nil
	return s.load(false)
}

// add stores a blob, unless it is there.
func (s *Store) add(sum Sum, data []byte) (added bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at, ok := s.blobs[sum]; ok && at.safe() {
		return false, nil
	}
	s.record = slices.Grow(s.record[:0], headerSize+snappy.MaxEncodedLen(len(data)))
	stored := snappy.Encode(s.record[headerSize:cap(s.record)], data)
	binary.LittleEndian.AppendUint32(append(s.record, sum[:]...), uint32(len(stored)))
	err = s.append(s.record[:headerSize+len(stored)])
	return err == nil, err
}

// takeBack removes the blobs that were added last.
func (s *Store) takeBack(added []Sum) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.own; len(added) > 0 {
		p.scanned, p.headers = s.blobs[added[0]].offset, p.headers[:len(p.headers)-len(added)*headerSize]
		_ = p.file.Truncate(p.scanned)
	}
	for _, sum := range added {
		delete(s.blobs, sum)
	}
}

func (s *Store) leaveFullPack() error {
	if s.own != nil && s.own.scanned >= fullPack {
		return s.leavePack()
	}
	return nil
}

func (s *Store) append(record []byte) error {
	if s.own == nil {
		name := strings.ToLower(rand.Text())
		file, err := os.OpenFile(filepath.Join(s.dir, name+packSuffix), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		s.own, s.named = &pack{path: filepath.Join(s.dir, name), file: file}, true
		s.packs[name] = s.own
	}
	p := s.own
	if _, err := p.file.WriteAt(record, p.scanned); err != nil {
		_ = p.file.Truncate(p.scanned)
		return err
	}
	sum, length, _ := parseHeader(record)
	at := place{p, p.scanned, length}
	s.blobs[sum], p.scanned, p.headers = at, at.end(), append(p.headers, record[:headerSize]...)
	return nil
}

// Sync returns once all that was stored would survive a power cut.
func (s *Store) Sync() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sync()
}

func (s *Store) sync() error {
	if p := s.own; p != nil && p.indexed < p.scanned {
		if err := disk.Barrier(p.file); err != nil {
			return err
		}
		p.indexed = p.scanned
		// The index only saves reading the pack, so a full disk may cut it short.
		if f, err := os.OpenFile(p.path+indexSuffix, os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
			if _, err := f.WriteAt(p.headers, p.indexSize); errors.Join(err, f.Close()) == nil {
				p.indexSize, p.headers = p.indexSize+int64(len(p.headers)), p.headers[:0]
			}
		}
	}
	if s.named {
		if err := disk.Sync(s.dir); err != nil {
			return err
		}
		s.named = false
	}
	return nil
}

func (s *Store) leavePack() error {
	if err := s.sync(); err != nil || s.own == nil {
		return err
	}
	p := s.own
	file := p.file
	s.own, p.file, p.headers = nil, nil, nil
	// A later load reads its index from the start, since that may be short.
	s.packs[filepath.Base(p.path)] = &pack{path: p.path}
	return file.Close()
}
