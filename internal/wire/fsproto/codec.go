package fsproto

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
)

// A frame is its length in four bytes, then fixed fields, then strings that each
// have their length in two bytes, then data. The codec is written out by hand
// because the guest's side often runs under emulation, once for each file.

// ErrMalformed means that a frame is shorter than its fields.
var ErrMalformed = errors.New("malformed message")

var le = binary.LittleEndian

const (
	requestSize = 49
	messageSize = 14 + 3*attrSize
	attrSize    = 56
)

// ReadFrame reads one frame's body, reusing buf if it is large enough.
func ReadFrame(r io.Reader, buf []byte) ([]byte, error) {
	buf = slices.Grow(buf[:0], 4)[:4]
	if _, err := io.ReadFull(r, buf); err != nil {
		return nil, err
	}
	size := le.Uint32(buf)
	if size > MaxFrame {
		return nil, fmt.Errorf("a message of %d bytes is over the limit of %d", size, MaxFrame)
	}
	buf = slices.Grow(buf[:0], int(size))[:size]
	_, err := io.ReadFull(r, buf)
	return buf, err
}

// CutFrame returns the body of the frame at the start of b and what follows it,
// or false if the frame is not all there yet.
func CutFrame(b []byte) (body, rest []byte, ok bool) {
	if len(b) < 4 || uint64(len(b)-4) < uint64(le.Uint32(b)) {
		return nil, b, false
	}
	end := 4 + int(le.Uint32(b))
	return b[4:end], b[end:], true
}

// Append adds the request to b as a frame.
func (r *Request) Append(b []byte) []byte {
	b = le.AppendUint32(b, uint32(requestSize+4+len(r.Path)+len(r.To)+len(r.Data)))
	b = append(b, byte(r.Op))
	b = le.AppendUint16(b, r.Folder)
	b = le.AppendUint16(b, r.Flags)
	b = le.AppendUint32(b, r.Mode)
	b = le.AppendUint64(b, r.Handle)
	for _, n := range [...]int64{r.Offset, r.Size, r.Atime, r.Mtime} {
		b = le.AppendUint64(b, uint64(n))
	}
	return append(appendString(appendString(b, r.Path), r.To), r.Data...)
}

// Decode reads a frame's body. Data is then a part of it.
func (r *Request) Decode(b []byte) (err error) {
	if len(b) < requestSize {
		return ErrMalformed
	}
	*r = Request{
		Op: Op(b[0]), Folder: le.Uint16(b[1:]), Flags: le.Uint16(b[3:]), Mode: le.Uint32(b[5:]), Handle: le.Uint64(b[9:]),
		Offset: int64At(b, 17), Size: int64At(b, 25), Atime: int64At(b, 33), Mtime: int64At(b, 41),
	}
	if r.Path, b, err = cutString(b[requestSize:]); err != nil {
		return err
	}
	r.To, r.Data, err = cutString(b)
	return err
}

// Append adds the message to b as a frame.
func (m *Message) Append(b []byte) []byte {
	b = le.AppendUint32(b, uint32(messageSize+2+len(m.Path)+len(m.Data)))
	b = append(b, byte(m.Kind), m.Flags)
	b = le.AppendUint16(b, m.Folder)
	b = le.AppendUint16(b, uint16(m.Errno))
	b = le.AppendUint64(b, m.Handle)
	b = m.ToDir.append(m.Dir.append(m.Attr.append(b)))
	return append(appendString(b, m.Path), m.Data...)
}

// Decode reads a frame's body. Data is then a part of it.
func (m *Message) Decode(b []byte) (err error) {
	if len(b) < messageSize {
		return ErrMalformed
	}
	m.Kind, m.Flags, m.Folder = Kind(b[0]), b[1], le.Uint16(b[2:])
	m.Errno, m.Handle = Errno(le.Uint16(b[4:])), le.Uint64(b[6:])
	m.Attr.decode(b[14:])
	m.Dir.decode(b[14+attrSize:])
	m.ToDir.decode(b[14+2*attrSize:])
	m.Path, m.Data, err = cutString(b[messageSize:])
	return err
}

// AppendEntry adds an entry to the Data of a Listing.
func AppendEntry(b []byte, name string, attr *Attr) []byte {
	return appendString(attr.append(b), name)
}

// Entries yields the entries in the Data of a Listing. The Attr is reused.
func Entries(b []byte) iter.Seq2[string, *Attr] {
	return func(yield func(string, *Attr) bool) {
		var attr Attr
		for len(b) >= attrSize {
			attr.decode(b)
			name, rest, err := cutString(b[attrSize:])
			if err != nil || !yield(name, &attr) {
				return
			}
			b = rest
		}
	}
}

// Encode returns the Data of the reply to OpHello.
func (w *Welcome) Encode() []byte {
	b := append(le.AppendUint32(le.AppendUint32(nil, w.UID), w.GID), bit(w.Resumed))
	for _, f := range w.Folders {
		b = append(b, bit(f.ReadOnly)|bit(f.Uncached)<<1|bit(f.GuestDisk)<<2)
	}
	return b
}

// Decode undoes Encode.
func (w *Welcome) Decode(b []byte) error {
	if len(b) < 9 {
		return ErrMalformed
	}
	*w = Welcome{UID: le.Uint32(b), GID: le.Uint32(b[4:]), Resumed: b[8] != 0}
	for _, bits := range b[9:] {
		w.Folders = append(w.Folders, FolderInfo{ReadOnly: bits&1 != 0, Uncached: bits&2 != 0, GuestDisk: bits&4 != 0})
	}
	return nil
}

// Encode returns the Data of the reply to OpStatFS.
func (s *Space) Encode() []byte {
	b, _ := binary.Append(nil, le, s) // cannot fail on fixed-size fields
	return b
}

// Decode undoes Encode.
func (s *Space) Decode(b []byte) error {
	_, err := binary.Decode(b, le, s)
	return err
}

func (a *Attr) append(b []byte) []byte {
	for _, n := range [...]int64{int64(a.Ino), a.Size, a.Blocks, a.Atime, a.Mtime, a.Ctime} {
		b = le.AppendUint64(b, uint64(n))
	}
	return le.AppendUint32(le.AppendUint32(b, a.Mode), a.Nlink)
}

func (a *Attr) decode(b []byte) {
	b = b[:attrSize]
	*a = Attr{
		Ino: le.Uint64(b), Size: int64At(b, 8), Blocks: int64At(b, 16),
		Atime: int64At(b, 24), Mtime: int64At(b, 32), Ctime: int64At(b, 40),
		Mode: le.Uint32(b[48:]), Nlink: le.Uint32(b[52:]),
	}
}

func int64At(b []byte, i int) int64 { return int64(le.Uint64(b[i:])) }

func appendString(b []byte, s string) []byte {
	return append(le.AppendUint16(b, uint16(len(s))), s...)
}

func cutString(b []byte) (string, []byte, error) {
	if len(b) < 2 || len(b)-2 < int(le.Uint16(b)) {
		return "", nil, ErrMalformed
	}
	end := 2 + int(le.Uint16(b))
	return string(b[2:end]), b[end:], nil
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}
