package content

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"sort"

	"github.com/jetable/jetable/internal/host/nofollow"
)

// A Reader is a Source that has to be closed.
type Reader interface {
	Source
	io.Closer
}

// File reads an open file.
type File struct{ *os.File }

// NextData implements Source.
func (f File) NextData(offset int64) int64 {
	size, _ := f.Seek(0, io.SeekEnd)
	start, _ := nofollow.NextData(f.File, offset, max(size, offset))
	return start
}

// Bytes reads data.
func Bytes(data []byte) Reader { return memory{bytes.NewReader(data)} }

type memory struct{ *bytes.Reader }

func (memory) NextData(offset int64) int64 { return offset }
func (memory) Close() error                { return nil }

// Open returns a content that was stored.
func (s *Store) Open(sum Sum, size int64) (Reader, error) {
	if size == 0 {
		return Bytes(nil), nil
	} else if size <= maxPiece {
		data, err := s.blob(sum)
		return Bytes(data), err
	} else if whole, err := os.Open(s.wholePath(sum)); err == nil {
		return File{whole}, nil
	}
	p := &pieces{store: s}
	err := s.walk(sum, func(r reference, node bool) {
		if !node {
			p.size += r.size
			p.sums, p.ends = append(p.sums, r.sum), append(p.ends, p.size)
		}
	})
	if err == nil && p.size != size {
		err = ErrMissing
	}
	return p, err
}

// walk visits a tree's nodes, and its pieces and holes in order.
func (s *Store) walk(root Sum, visit func(r reference, node bool)) error {
	node, err := s.blob(root)
	if err != nil {
		return err
	} else if len(node)%referenceSize != 1 {
		return ErrMissing
	}
	visit(reference{sum: root}, true)
	for rest := node[1:]; len(rest) > 0 && err == nil; rest = rest[referenceSize:] {
		if r := (reference{Sum(rest), int64(binary.LittleEndian.Uint64(rest[sha256.Size:]))}); node[0] == 0 {
			visit(r, false)
		} else {
			err = s.walk(r.sum, visit)
		}
	}
	return err
}

// pieces reads a large file. It is not safe for concurrent use.
type pieces struct {
	store *Store
	sums  []Sum
	ends  []int64
	size  int64
	// last is the piece that data holds.
	last Sum
	data []byte
}

func (p *pieces) at(offset int64) int {
	return sort.Search(len(p.ends), func(i int) bool { return p.ends[i] > offset })
}

func (p *pieces) ReadAt(into []byte, offset int64) (n int, err error) {
	for i := p.at(offset); n < len(into); i++ {
		if i == len(p.ends) {
			return n, io.EOF
		}
		left := p.ends[i] - offset - int64(n)
		part := into[n:][:min(left, int64(len(into)-n))]
		if sum := p.sums[i]; sum.IsZero() {
			clear(part)
		} else {
			if sum != p.last {
				if p.data, err = p.store.blob(sum); err != nil {
					p.last = Sum{}
					return n, err
				}
				p.last = sum
			}
			copy(part, p.data[int64(len(p.data))-left:])
		}
		n += len(part)
	}
	return n, nil
}

func (p *pieces) NextData(offset int64) int64 {
	if i := p.at(offset); i < len(p.ends) && p.sums[i].IsZero() {
		return p.ends[i]
	}
	return offset
}

func (*pieces) Close() error { return nil }

// Copy fills the empty file to. Holes stay holes.
func Copy(to *os.File, from Source, size int64) error {
	if file, ok := from.(File); ok {
		return nofollow.Copy(to, file.File)
	}
	buffer := buffers.Get().(*[block]byte)
	defer buffers.Put(buffer)
	end := int64(0)
	for offset := from.NextData(0); offset < size; offset = from.NextData(end) {
		data := buffer[:min(block, size-offset)]
		if n, err := from.ReadAt(data, offset); n < len(data) {
			return errors.Join(ErrMissing, err)
		}
		if _, err := to.WriteAt(data, offset); err != nil {
			return err
		}
		end = offset + int64(len(data))
	}
	if end == size {
		return nil
	}
	return to.Truncate(size)
}
