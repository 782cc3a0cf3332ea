// Package qcow2 turns a qcow2 file into a raw disk.
//
// The file is distrusted. The format can name other files, as a backing file or
// as an external data file, and QEMU's own tools would read those into the
// disk. This package is given one reader and can open nothing.
package qcow2

import (
	"bytes"
	"compress/flate"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// Magic is how a qcow2 file begins.
const Magic = "QFI\xfb"

// MaxSize is that of the largest disk, in bytes.
const MaxSize = 2 << 40

// The features that a reader must know of.
const (
	featureDirty = 1 << iota // only its reference counts are stale
	featureCorrupt
	featureDataFile
	featureCompression
	featureSubclusters
	featureUnknown
)

// The parts of a table's entry.
const (
	offsetMask = 0x00ff_ffff_ffff_fe00
	compressed = 1 << 62
	allZeros   = 1
)

const (
	sector      = 512
	subclusters = 32
	maxL1       = 4 << 20 // entries, as in QEMU
	typeZstd    = 1
)

var errDamaged = errors.New("it is damaged or cut short")

type header struct {
	Magic, Version uint32
	BackingFile    uint64
	_, ClusterBits uint32
	Size           uint64
	Encryption     uint32
	L1Entries      uint32
	L1             uint64
	_              [24]byte
	// The rest came with version 3.
	Features    uint64
	_           [20]byte
	Length      uint32
	Compression uint8
}

// A File is a qcow2 file whose header is acceptable.
type File struct {
	header  header
	source  io.ReaderAt
	length  int64
	cluster int64
	// budget is how much more may be read. An honest file uses each of its
	// bytes once; a small one that reuses them could otherwise fill the host's disk.
	budget int64
}

// Open reads the header of a file that has length bytes.
func Open(source io.ReaderAt, length int64) (*File, error) {
	f := &File{source: source, length: length}
	h := &f.header
	if binary.Read(io.NewSectionReader(source, 0, length), binary.BigEndian, h) != nil {
		return nil, errDamaged
	}
	if h.Version == 2 {
		h.Features = 0
	}
	if h.Features&featureCompression == 0 {
		h.Compression = 0
	}
	const flatten = "; if you trust it, make one whole file of it with `qemu-img convert -O qcow2 OLD NEW`"
	switch {
	case h.Version != 2 && h.Version != 3:
		return nil, fmt.Errorf("it is qcow version %d, and jetable reads 2 and 3", h.Version)
	case h.BackingFile != 0:
		return nil, errors.New("it names a backing file, which could be any file of this computer" + flatten)
	case h.Features&featureDataFile != 0:
		return nil, errors.New("it names an external data file, which could be any file of this computer" + flatten)
	case h.Encryption != 0:
		return nil, errors.New("it is encrypted; decrypt it with `qemu-img convert`")
	case h.Features >= featureUnknown, h.Compression > typeZstd:
		return nil, errors.New("it uses a feature of qcow2 that jetable does not know" + flatten)
	case h.Features&featureCorrupt != 0, h.ClusterBits < 9, h.ClusterBits > 21, h.L1Entries > maxL1, h.L1 > uint64(length):
		return nil, errDamaged
	case h.Size > MaxSize:
		return nil, fmt.Errorf("its disk has %d GiB, and the limit is %d", h.Size>>30, MaxSize>>30)
	}
	f.cluster = 1 << h.ClusterBits
	return f, nil
}

// Size is that of the disk, in bytes.
func (f *File) Size() int64 { return int64(f.header.Size) }

// Extract writes the disk to raw, which reads as zeros wherever nothing is written.
func (f *File) Extract(ctx context.Context, raw io.WriterAt) error {
	entrySize := int64(8)
	if f.header.Features&featureSubclusters != 0 {
		entrySize = 16
	}
	span := f.cluster / entrySize * f.cluster // what one second-level table describes
	tables := (f.Size() + span - 1) / span
	if tables > int64(f.header.L1Entries) {
		return errDamaged
	}
	f.budget = f.length + f.cluster
	first := make([]byte, 8*tables)
	if err := f.read(first, int64(f.header.L1)); err != nil {
		return err
	}
	unzstd, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(16<<20))
	if err != nil {
		return err
	}
	defer unzstd.Close()

	second, data, zeros := make([]byte, f.cluster), make([]byte, f.cluster), make([]byte, f.cluster)
	for i := range tables {
		table := int64(binary.BigEndian.Uint64(first[8*i:]) & offsetMask)
		if table == 0 {
			continue
		}
		if err := f.read(second, table); err != nil {
			return err
		}
		for at, entries := i*span, second; len(entries) > 0 && at < f.Size(); at, entries = at+f.cluster, entries[entrySize:] {
			part := data[:min(f.cluster, f.Size()-at)]
			found, err := f.readCluster(part, entries[:entrySize], unzstd)
			if found && err == nil && !bytes.Equal(part, zeros[:len(part)]) {
				_, err = raw.WriteAt(part, at)
			}
			if err := errors.Join(err, context.Cause(ctx)); err != nil {
				return err
			}
		}
	}
	return nil
}

// readCluster fills data with what an entry stands for, unless that is nothing.
func (f *File) readCluster(data, entry []byte, unzstd *zstd.Decoder) (found bool, err error) {
	word := binary.BigEndian.Uint64(entry)
	offset := int64(word & offsetMask)
	switch {
	case word&compressed != 0:
		return true, f.decompress(data, word, unzstd)
	case offset == 0, word&allZeros != 0:
		return false, nil
	case len(entry) == 8:
		return true, f.read(data, offset)
	}
	clear(data)
	present, size := binary.BigEndian.Uint32(entry[12:]), f.cluster/subclusters
	for at := int64(0); at < int64(len(data)) && err == nil; at, present = at+size, present>>1 {
		if present&1 != 0 {
			err = f.read(data[at:min(at+size, int64(len(data)))], offset+at)
		}
	}
	return true, err
}

func (f *File) decompress(data []byte, entry uint64, unzstd *zstd.Decoder) (err error) {
	offsetBits := 62 - (f.header.ClusterBits - 8)
	offset, moreSectors := int64(entry&(1<<offsetBits-1)), int64(entry&(compressed-1)>>offsetBits)
	// Its last sector may be shared with the next cluster, or be cut off by the file's end.
	packed := make([]byte, max(0, min((moreSectors+1)*sector-offset%sector, f.length-offset)))
	f.budget += min(sector, int64(len(packed))) - 1
	if err := f.read(packed, offset); err != nil {
		return err
	}
	var unpacked io.Reader = unzstd
	if f.header.Compression == typeZstd {
		err = unzstd.Reset(bytes.NewReader(packed))
	} else {
		unpacked = flate.NewReader(bytes.NewReader(packed))
	}
	if err == nil {
		_, err = io.ReadFull(unpacked, data)
	}
	if err != nil {
		return errDamaged
	}
	return nil
}

func (f *File) read(data []byte, offset int64) error {
	if f.budget -= int64(len(data)); f.budget < 0 || offset+int64(len(data)) > f.length {
		return errDamaged
	}
	if n, err := f.source.ReadAt(data, offset); n < len(data) {
		return err
	}
	return nil
}
