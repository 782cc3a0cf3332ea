// Package gitfile reads git's index, refs and objects, without running git.
//
// The guest can write all of these files. So every length is checked against
// the file and against a limit before anything is allocated, and a chain of
// deltas has a budget. go-git has no such limits, and reads neither a sparse
// index nor both kinds of hash in one build.
package gitfile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"time"
)

// The lengths of an object's name, in bytes.
const (
	SHA1   = 20
	SHA256 = 32
)

// The types in an Entry's mode.
const (
	TypeMask    = 0o170000
	TypeFile    = 0o100000
	TypeSymlink = 0o120000
)

const (
	maxIndex = 512 << 20
	maxPath  = 4095
)

var errMalformed = errors.New("git's file is malformed, or too large")

// An Entry is one path of an index.
type Entry struct {
	Path   string
	Object string // the name's bytes, not in hex
	Mode   uint32
	// Stage is 0, or in a conflict 1 for the base, 2 for ours and 3 for theirs.
	Stage int
	// Skipped says that git does not look for the file, as in a sparse checkout.
	Skipped bool
	// What git last saw of the file. All are zero if it has not looked.
	Ctime, Mtime int64 // in nanoseconds since 1970
	Ino, Size    uint32
}

// ReadIndex visits the entries of an index of version 2, 3 or 4. A split
// index is an error, which comes after the visits.
func ReadIndex(index io.Reader, hashSize int, visit func(Entry)) error {
	in := bufio.NewReaderSize(io.LimitReader(index, maxIndex), 64<<10)
	var header [12]byte
	if _, err := io.ReadFull(in, header[:]); err != nil {
		return err
	}
	r := indexReader{in: in, version: binary.BigEndian.Uint32(header[4:]), fixed: make([]byte, statSize+hashSize+2)}
	if string(header[:4]) != "DIRC" || r.version < 2 || r.version > 4 {
		return errMalformed
	}
	for range binary.BigEndian.Uint32(header[8:]) {
		e, err := r.next()
		if err != nil {
			return err
		}
		if e.Path != "" {
			visit(e)
		}
	}
	// Extensions follow, each with a name and a length, and then a checksum.
	for {
		extension, err := in.Peek(8 + hashSize)
		if err != nil {
			return nil
		} else if string(extension[:4]) == "link" {
			return errors.New("the index is split")
		}
		_, _ = in.Discard(8 + int(min(binary.BigEndian.Uint32(extension[4:]), maxIndex)))
	}
}

// statSize is the length of the ten numbers that an entry starts with.
const statSize = 40

type indexReader struct {
	in      *bufio.Reader
	version uint32
	fixed   []byte // room for what comes before an entry's path
	path    string // the last entry's
	spelled int    // the length of all paths so far, which version 4 compresses
}

func (r *indexReader) next() (Entry, error) {
	const extended, skipWorktree = 0x4000, 0x4000
	if _, err := io.ReadFull(r.in, r.fixed); err != nil {
		return Entry{}, err
	}
	word := func(i int) uint32 { return binary.BigEndian.Uint32(r.fixed[4*i:]) }
	moment := func(i int) int64 { return int64(word(i))*int64(time.Second) + int64(word(i+1)) }
	length := len(r.fixed)
	flags := binary.BigEndian.Uint16(r.fixed[length-2:])
	e := Entry{
		Ctime: moment(0), Mtime: moment(2), Ino: word(5), Mode: word(6), Size: word(9),
		Object: string(r.fixed[statSize : length-2]), Stage: int(flags >> 12 & 3),
	}
	if flags&extended != 0 {
		var more [2]byte
		if _, err := io.ReadFull(r.in, more[:]); err != nil {
			return e, err
		}
		e.Skipped, length = binary.BigEndian.Uint16(more[:])&skipWorktree != 0, length+2
	}
	err := r.readPath(length)
	e.Path = r.path
	return e, err
}

// readPath reads the rest of an entry, of which so many bytes have been read.
func (r *indexReader) readPath(length int) error {
	kept := ""
	if r.version == 4 {
		dropped, err := readDistance(r.in)
		if err != nil || dropped > int64(len(r.path)) {
			return errMalformed
		}
		kept = r.path[:len(r.path)-int(dropped)]
	}
	rest, err := r.in.ReadSlice(0)
	if r.spelled += len(kept) + len(rest); err != nil || len(kept)+len(rest) > maxPath+1 || r.spelled > maxIndex {
		return errMalformed
	}
	if r.path = kept + string(rest[:len(rest)-1]); r.version < 4 {
		_, err = r.in.Discard(-(length + len(rest)) & 7)
	}
	return err
}

// readDistance reads the kind of number that says how far back something lies.
func readDistance(in io.ByteReader) (int64, error) {
	n := int64(-1)
	for range 8 {
		b, err := in.ReadByte()
		if n = (n+1)<<7 | int64(b&0x7f); err != nil || b < 0x80 {
			return n, err
		}
	}
	return 0, errMalformed
}
