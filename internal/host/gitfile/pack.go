package gitfile

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"io"
	"io/fs"
	"sort"
)

// The types of a packed object that is a delta.
const (
	deltaByOffset = 6
	deltaByName   = 7
)

// Limits on one chain of deltas.
const (
	maxDepth  = 4096 // git's own
	maxStored = 2 * MaxBlob
	maxWork   = 16 * MaxBlob
)

// A pack is an open pack file with its index, of version 2.
type pack struct {
	index, data io.ReaderAt
	hashSize    int
	want        kind
}

// readPacked looks for an object in the pack whose two files have that stem.
func readPacked(objects fs.FS, stem, name string, want kind) (blob []byte, found bool, err error) {
	var files [2]io.ReaderAt
	for i, suffix := range []string{".idx", ".pack"} {
		file, err := objects.Open(stem + suffix)
		if err != nil {
			return nil, false, err
		}
		defer file.Close()
		if files[i], found = file.(io.ReaderAt); !found {
			return nil, false, fs.ErrInvalid
		}
	}
	p := pack{files[0], files[1], len(name), want}
	offset, found := p.find(name)
	if found {
		blob, err = p.wholeAt(offset)
	}
	return blob, found, err
}

// indexAt returns bytes of the index, and zeros past its end.
func (p pack) indexAt(offset int64, size int) []byte {
	data := make([]byte, size)
	_, _ = p.index.ReadAt(data, offset)
	return data
}

// find returns where an object starts in the pack.
func (p pack) find(name string) (int64, bool) {
	const names, large = 8 + 256*4, 1 << 31
	if string(p.indexAt(0, 8)) != "\xfftOc\x00\x00\x00\x02" {
		return 0, false
	}
	count, size := int64(binary.BigEndian.Uint32(p.indexAt(names-4, 4))), int64(p.hashSize)
	i, found := sort.Find(int(count), func(i int) int {
		return bytes.Compare([]byte(name), p.indexAt(names+int64(i)*size, p.hashSize))
	})
	offsets := names + count*(size+4)
	offset := int64(binary.BigEndian.Uint32(p.indexAt(offsets+4*int64(i), 4)))
	if offset >= large {
		offset = int64(binary.BigEndian.Uint64(p.indexAt(offsets+4*count+8*(offset-large), 8)))
	}
	return offset, found
}

func (p pack) wholeAt(offset int64) ([]byte, error) {
	var deltas [][]byte
	for stored := 0; len(deltas) < maxDepth && stored < maxStored; {
		data, base, taken, err := p.objectAt(offset)
		if err != nil {
			return nil, err
		} else if base == 0 {
			return applyAll(data, deltas)
		}
		deltas, offset, stored = append(deltas, data), base, stored+max(len(data), taken)
	}
	return nil, errMalformed
}

// objectAt returns a whole object, or else a delta and where its base starts, and how much of the pack it read.
func (p pack) objectAt(offset int64) (data []byte, base int64, taken int, err error) {
	if offset <= 0 || offset > 1<<60 {
		return nil, 0, 0, errMalformed
	}
	section := io.NewSectionReader(p.data, offset, maxStored)
	in := bufio.NewReader(section)
	// The first byte has the type in the midst of the size.
	header, err := binary.ReadUvarint(in)
	if err != nil {
		return nil, 0, 0, err
	}
	if kind := header >> 4 & 7; kind != p.want.number {
		if base = p.baseOf(kind, offset, in); base <= 0 {
			return nil, 0, 0, errMalformed
		}
	}
	inflated, err := zlib.NewReader(in)
	if err != nil {
		return nil, 0, 0, err
	}
	data, err = readExactly(inflated, header>>7<<4|header&15)
	read, _ := section.Seek(0, io.SeekCurrent)
	return data, base, int(read), err
}

// baseOf reads where the base of the delta at offset starts, or returns 0.
func (p pack) baseOf(kind uint64, offset int64, in *bufio.Reader) int64 {
	switch kind {
	case deltaByOffset:
		if distance, err := readDistance(in); err == nil {
			return offset - distance
		}
	case deltaByName:
		name := make([]byte, p.hashSize)
		_, err := io.ReadFull(in, name)
		if base, found := p.find(string(name)); found && err == nil {
			return base
		}
	}
	return 0
}

// applyAll applies the deltas, the last one first.
func applyAll(blob []byte, deltas [][]byte) (_ []byte, err error) {
	for i, work := len(deltas)-1, 0; i >= 0; i-- {
		blob, err = apply(blob, bytes.NewBuffer(deltas[i]))
		if work += len(blob); err != nil || work > maxWork {
			return nil, errMalformed
		}
	}
	return blob, nil
}

func apply(base []byte, delta *bytes.Buffer) ([]byte, error) {
	baseSize, _ := binary.ReadUvarint(delta)
	size, err := binary.ReadUvarint(delta)
	if err != nil || baseSize != uint64(len(base)) || size > MaxBlob {
		return nil, errMalformed
	}
	var out []byte
	for delta.Len() > 0 {
		part := nextPart(base, delta)
		if len(part) == 0 || uint64(len(out)+len(part)) > size {
			return nil, errMalformed
		}
		out = append(out, part...)
	}
	if uint64(len(out)) != size {
		return nil, errMalformed
	}
	return out, nil
}

// nextPart returns what one instruction of a delta adds, or nothing if it is malformed.
func nextPart(base []byte, delta *bytes.Buffer) []byte {
	op, _ := delta.ReadByte()
	if op < 0x80 {
		return delta.Next(int(op))
	}
	// Each bit says that a byte follows: four of an offset, then three of a length.
	var fields uint64
	for i := range 7 {
		if op&(1<<i) != 0 {
			b, _ := delta.ReadByte()
			fields |= uint64(b) << (8 * i)
		}
	}
	start, length := fields&(1<<32-1), fields>>32
	if length == 0 {
		length = 1 << 16
	}
	if start+length > uint64(len(base)) {
		return nil
	}
	return base[start : start+length]
}
