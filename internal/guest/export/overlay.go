//go:build linux

package export

import (
	"encoding/binary"
	"errors"
	"io"
)

// An overlay is a qcow2 file of the one kind that jetable makes: version 3,
// clusters of 64 KiB, and neither compression nor encryption.
type overlay struct {
	file, below io.ReaderAt
	table       int64 // the offset of the first level
	tableSize   int64
}

const (
	clusterBits = 16
	clusterSize = 1 << clusterBits
	offsetMask  = 0x00ff_ffff_ffff_fe00
	readsAsZero = 1
	compressed  = 1 << 62
)

func openOverlay(file, below io.ReaderAt) (*overlay, error) {
	header, be := make([]byte, 80), binary.BigEndian
	if _, err := file.ReadAt(header, 0); err != nil {
		return nil, err
	}
	const dirty = 1 // only its counts of references may be wrong
	if string(header[:8]) != "QFI\xfb\x00\x00\x00\x03" || be.Uint32(header[20:]) != clusterBits || be.Uint64(header[72:])&^dirty != 0 {
		return nil, errors.New("a layer of the disk is not of the kind that jetable makes")
	}
	return &overlay{file: file, below: below, table: int64(be.Uint64(header[40:])), tableSize: int64(be.Uint32(header[36:]))}, nil
}

// ReadAt reads zeros where no layer has anything, since a disk grows beyond its first.
func (o *overlay) ReadAt(p []byte, offset int64) (int, error) {
	for done := 0; done < len(p); {
		at := offset + int64(done)
		part := p[done:min(len(p), done+int(clusterSize-at&(clusterSize-1)))]
		entry, err := o.entry(at >> clusterBits)
		if err != nil {
			return done, err
		}
		n := 0
		switch {
		case entry&compressed != 0:
			return done, errDamaged
		case entry&readsAsZero != 0:
		case entry&offsetMask == 0:
			n, err = o.below.ReadAt(part, at)
		default:
			n, err = o.file.ReadAt(part, int64(entry&offsetMask)+at%clusterSize)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return done, err
		}
		clear(part[n:])
		done += len(part)
	}
	return len(p), nil
}

// entry looks a cluster up in the two levels of tables.
func (o *overlay) entry(cluster int64) (uint64, error) {
	const perTable = clusterSize / 8
	if cluster < 0 || cluster/perTable >= o.tableSize {
		return 0, nil
	}
	var word [8]byte
	_, err := o.file.ReadAt(word[:], o.table+cluster/perTable*8)
	second := int64(binary.BigEndian.Uint64(word[:]) & offsetMask)
	if err != nil || second == 0 {
		return 0, err
	}
	_, err = o.file.ReadAt(word[:], second+cluster%perTable*8)
	return binary.BigEndian.Uint64(word[:]), err
}
