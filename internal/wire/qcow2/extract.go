package qcow2

import (
	"bytes"
	"cmp"
	"compress/flate"
	"context"
	"errors"
	"fmt"
	"io"
)

// MaxSize is that of the largest disk that Open takes, in bytes.
const MaxSize = 2 << 40

// A File is a qcow2 file that holds a whole disk.
type File struct {
	*table
	length int64
}

// A Decoder reads zstd. It is the caller's to bring, which keeps it out of the guest program.
type Decoder interface {
	io.Reader
	Reset(io.Reader) error
}

// Open reads the header of a file that has length bytes.
func Open(source io.ReaderAt, length int64) (*File, error) {
	t, err := openTable(io.NewSectionReader(source, 0, length))
	switch {
	case err != nil:
		return nil, err
	case t.header.BackingFile != 0:
		return nil, errors.New("it names a backing file, which could be any file of this computer" + flatten)
	case t.header.Size > MaxSize:
		return nil, fmt.Errorf("its disk has %d GiB, and the limit is %d", t.header.Size>>30, MaxSize>>30)
	case t.header.L1 > uint64(length), int64(t.header.Size) > t.span()*int64(t.header.L1Entries):
		return nil, errDamaged
	}
	return &File{t, length}, nil
}

// Size is that of the disk, in bytes.
func (f *File) Size() int64 { return int64(f.header.Size) }

// Extract writes the disk to raw, which reads as zeros wherever nothing is written.
func (f *File) Extract(ctx context.Context, raw io.WriterAt, unzstd Decoder) error {
	// An honest file uses each of its bytes once. A small one that reuses them could fill the host's disk.
	budget := f.length + f.cluster
	data, blank := make([]byte, f.cluster), make([]byte, f.cluster)
	for at := int64(0); at < f.Size(); {
		r, err := f.find(at)
		if err != nil {
			return err
		}
		if r.length <= f.cluster && at%f.cluster == 0 {
			budget -= f.entry
		}
		part := data[:min(r.length, f.cluster, f.Size()-at)]
		switch r.kind {
		case absent, zeros:
			part = nil
		case plain:
			budget -= int64(len(part))
			err = f.read(part, r.offset)
		case packed:
			// Its last sector may be shared with the next cluster, or be cut off by the file's end.
			budget -= max(min(r.packed, f.length-r.offset)-sector, 0) + 1
			err = f.decompress(part, io.NewSectionReader(f.source, r.offset, r.packed), unzstd)
		}
		if budget < 0 {
			return errDamaged
		}
		if err == nil && !bytes.Equal(part, blank[:len(part)]) {
			_, err = raw.WriteAt(part, at)
		}
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		at += r.length
	}
	return nil
}

func (f *File) decompress(data []byte, from io.Reader, unzstd Decoder) (err error) {
	var unpacked io.Reader = unzstd
	if f.header.Compression == typeZstd {
		err = unzstd.Reset(from)
	} else {
		unpacked = flate.NewReader(from)
	}
	if err == nil {
		_, err = io.ReadFull(unpacked, data)
	}
	if err != nil {
		return errDamaged
	}
	return nil
}
