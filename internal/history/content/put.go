package content

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/restic/chunker"
)

// These decide every large file's Sum, and so must never change.
const (
	minPiece   = 8 << 10
	maxPiece   = 32 << 10 // also the largest file that is one blob
	pieceBits  = 13
	polynomial = chunker.Pol(0x3DA3358B4DC173)
	// block is the size of an aligned run of zeros that is left out, as a hole.
	block = 64 << 10
	// A node of the tree ends after one in so many of its references, by their sums, or at the most.
	usualNode, fullNode = 64, 512
)

// A Source is the content of a file, which may have holes.
type Source interface {
	io.ReaderAt
	// NextData returns an offset, at or after the given one, up to which there are only zeros.
	NextData(offset int64) int64
}

// A reference stands for size bytes of a file: a piece, a node, or with no sum a hole.
type reference struct {
	sum  Sum
	size int64
}

const referenceSize = sha256.Size + 8

// Put stores the first size bytes of from. If it fails, it leaves no part of them to fill the disk.
func (s *Store) Put(from Source, size int64) (Sum, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	err := cmp.Or(s.enter(), s.leaveFullPack())
	s.mu.Unlock()
	if err != nil {
		return Sum{}, err
	}
	var added []Sum
	sum, err := cut(from, size, func(sum Sum, data []byte) error {
		isNew, err := s.add(sum, data)
		if isNew {
			added = append(added, sum)
		}
		return err
	})
	if err != nil {
		s.takeBack(added)
	}
	return sum, err
}

// SumOf returns what Put would.
func SumOf(from Source, size int64) (Sum, error) {
	return cut(from, size, func(Sum, []byte) error { return nil })
}

// A cutter turns content into blobs.
type cutter struct {
	keep   func(Sum, []byte) error
	pieces []reference
	piece  []byte
	finder *chunker.BaseChunker
}

var (
	buffers = sync.Pool{New: func() any { return new([block]byte) }}
	zeros   [block]byte
)

func cut(from Source, size int64, keep func(Sum, []byte) error) (Sum, error) {
	if size == 0 {
		return Empty, nil
	}
	buffer := buffers.Get().(*[block]byte)
	defer buffers.Put(buffer)
	c := cutter{keep: keep}
	for offset := int64(0); offset < size; {
		data := buffer[:min(block, size-offset)]
		if n, err := from.ReadAt(data, offset); n < len(data) {
			if errors.Is(err, io.EOF) {
				err = errors.New("it became shorter while it was read")
			}
			return Sum{}, err
		}
		var err error
		switch next := offset + int64(len(data)); {
		case size <= maxPiece:
			return c.blob(data)
		case bytes.Equal(data, zeros[:]):
			next = max(next, min(from.NextData(next), size)/block*block)
			err, offset = c.hole(next-offset), next
		default:
			err, offset = c.write(data), next
		}
		if err != nil {
			return Sum{}, err
		}
	}
	if err := c.endPiece(); err != nil {
		return Sum{}, err
	}
	return c.tree(c.pieces, 0)
}

func (c *cutter) blob(data []byte) (Sum, error) {
	sum := sha256.Sum256(data)
	return sum, c.keep(sum, data)
}

func (c *cutter) write(data []byte) error {
	if c.finder == nil {
		c.finder = chunker.NewBase(polynomial, chunker.WithBaseBoundaries(minPiece, maxPiece), chunker.WithBaseAverageBits(pieceBits))
	}
	for {
		end := c.finder.NextSplitPoint(data)
		if end < 0 {
			c.piece = append(c.piece, data...)
			return nil
		}
		c.piece, data = append(c.piece, data[:end]...), data[end:]
		if err := c.endPiece(); err != nil {
			return err
		}
	}
}

func (c *cutter) endPiece() error {
	if len(c.piece) == 0 {
		return nil
	}
	sum, err := c.blob(c.piece)
	c.pieces, c.piece = append(c.pieces, reference{sum, int64(len(c.piece))}), c.piece[:0]
	return err
}

func (c *cutter) hole(size int64) error {
	c.finder = nil
	err := c.endPiece()
	if n := len(c.pieces); n > 0 && c.pieces[n-1].sum.IsZero() {
		c.pieces[n-1].size += size
	} else {
		c.pieces = append(c.pieces, reference{size: size})
	}
	return err
}

// tree stores nodes, which are a height and then references, and returns the root.
func (c *cutter) tree(references []reference, height byte) (Sum, error) {
	var above []reference
	node, size := []byte{height}, int64(0)
	for i, r := range references {
		node, size = binary.LittleEndian.AppendUint64(append(node, r.sum[:]...), uint64(r.size)), size+r.size
		// With at least two in each, every level is smaller than the one below.
		if n := len(node) / referenceSize; i == len(references)-1 || n == fullNode || n > 1 && !r.sum.IsZero() && r.sum[0]%usualNode == 0 {
			sum, err := c.blob(node)
			if err != nil {
				return Sum{}, err
			}
			above, node, size = append(above, reference{sum, size}), node[:1], 0
		}
	}
	if len(above) == 1 {
		return above[0].sum, nil
	}
	return c.tree(above, height+1)
}
