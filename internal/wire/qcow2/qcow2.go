// Package qcow2 reads disks in QEMU's format, and makes empty ones. The host reads
// the disks that users import, and the guest program the overlays of an image.
//
// The file is distrusted. The format can name other files, as a backing file or
// as an external data file, and QEMU's own tools would read those into the
// disk. The reader is given its sources, and can open nothing.
package qcow2

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// Magic is how a qcow2 file begins.
const Magic = "QFI\xfb"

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
	Magic            [4]byte
	Version          uint32
	BackingFile      uint64
	_, ClusterBits   uint32
	Size             uint64
	Encryption       uint32
	L1Entries        uint32
	L1               uint64
	Refcounts        uint64
	RefcountClusters uint32
	_                [12]byte
	// The rest came with version 3.
	Features      uint64
	_             [16]byte
	RefcountOrder uint32
	Length        uint32
	Compression   uint8
}

const flatten = "; if you trust it, make one whole file of it with `qemu-img convert -O qcow2 OLD NEW`"

// A table finds the parts of a disk in a file whose header is acceptable.
type table struct {
	header  header
	source  io.ReaderAt
	cluster int64
	entry   int64 // the size of one in the second level
}

func openTable(source io.ReaderAt) (*table, error) {
	t := &table{source: source, entry: 8}
	h := &t.header
	if binary.Read(io.NewSectionReader(source, 0, int64(binary.Size(h))), binary.BigEndian, h) != nil || string(h.Magic[:]) != Magic {
		return nil, errDamaged
	}
	if h.Version == 2 {
		h.Features = 0
	}
	if h.Features&featureCompression == 0 {
		h.Compression = 0
	}
	if h.Features&featureSubclusters != 0 {
		t.entry = 16
	}
	switch {
	case h.Version != 2 && h.Version != 3:
		return nil, fmt.Errorf("it is qcow version %d, and jetable reads 2 and 3", h.Version)
	case h.Features&featureDataFile != 0:
		return nil, errors.New("it names an external data file, which could be any file of this computer" + flatten)
	case h.Encryption != 0:
		return nil, errors.New("it is encrypted; decrypt it with `qemu-img convert`")
	case h.Features >= featureUnknown, h.Compression > typeZstd:
		return nil, errors.New("it uses a feature of qcow2 that jetable does not know" + flatten)
	case h.Features&featureCorrupt != 0, h.ClusterBits < 9, h.ClusterBits > 21, h.L1Entries > maxL1, h.L1 > 1<<62:
		return nil, errDamaged
	}
	t.cluster = 1 << h.ClusterBits
	return t, nil
}

// span is how much of the disk one second-level table describes.
func (t *table) span() int64 { return t.cluster / t.entry * t.cluster }

// A run is a stretch of the disk that is kept in one way. Its offset is in the file.
type run struct {
	kind           kind
	offset, length int64
	packed         int64 // how many bytes of the file a compressed cluster may take
}

type kind int

const (
	absent kind = iota // it is left to the layer below
	zeros
	plain
	packed // a whole cluster, compressed
)

// find returns the run that starts at a place on the disk.
func (t *table) find(at int64) (run, error) {
	span, raw := t.span(), make([]byte, 16)
	if at < 0 {
		return run{}, errDamaged
	}
	if at/span < int64(t.header.L1Entries) {
		if err := t.read(raw[:8], int64(t.header.L1)+at/span*8); err != nil {
			return run{}, err
		}
	}
	second := int64(binary.BigEndian.Uint64(raw) & offsetMask)
	if second == 0 {
		return run{kind: absent, length: span - at%span}, nil
	}
	if err := t.read(raw[:t.entry], second+at%span/t.cluster*t.entry); err != nil {
		return run{}, err
	}
	word, within := binary.BigEndian.Uint64(raw), at%t.cluster
	r := run{offset: int64(word&offsetMask) + within, length: t.cluster - within}
	isZero, isHere := word&allZeros != 0, word&offsetMask != 0
	if word&compressed == 0 && t.entry == 16 {
		size := t.cluster / subclusters
		bits := binary.BigEndian.Uint64(raw[8:]) >> (within / size)
		isZero, isHere, r.length = bits>>subclusters&1 != 0, isHere && bits&1 != 0, size-within%size
	}
	switch {
	case word&compressed != 0:
		offsetBits := 62 - (t.header.ClusterBits - 8)
		offset, moreSectors := int64(word&(1<<offsetBits-1)), int64(word&(compressed-1)>>offsetBits)
		r.kind, r.offset, r.packed = packed, offset, (moreSectors+1)*sector-offset%sector
	case isZero:
		r.kind = zeros
	case isHere:
		r.kind = plain
	}
	return r, nil
}

func (t *table) read(data []byte, offset int64) error {
	switch n, err := t.source.ReadAt(data, offset); {
	case n == len(data):
		return nil
	case errors.Is(err, io.EOF):
		return errDamaged
	default:
		return err
	}
}
