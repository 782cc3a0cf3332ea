//go:build linux

package export

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sort"
	"strings"
)

var (
	le         = binary.LittleEndian
	errDamaged = errors.New("the disk is damaged")
)

const (
	blockSize = 4096
	rootInode = 2

	// The features that a reader must know. Among the rest is a journal that has yet to be replayed.
	featureMetaGroups = 0x10
	featureWide       = 0x80
	knownFeatures     = 0x2 | featureMetaGroups | 0x40 | featureWide | 0x100 | 0x200 | 0x400 | 0x2000 | 0x4000
)

// ext4 reads a file system that was cleanly left.
type ext4 struct {
	disk                           io.ReaderAt
	blocksPerGroup, inodesPerGroup int64
	inodeSize, descriptorSize      int64
	// From this block of descriptors on, each lies in the groups that it describes.
	firstMetaGroup int64
}

func openExt4(disk io.ReaderAt) (*ext4, error) {
	super := make([]byte, 1024)
	if _, err := disk.ReadAt(super, 1024); err != nil {
		return nil, err
	}
	f := &ext4{
		disk: disk, blocksPerGroup: int64(le.Uint32(super[0x20:])), inodesPerGroup: int64(le.Uint32(super[0x28:])),
		inodeSize: int64(le.Uint16(super[0x58:])), descriptorSize: 32, firstMetaGroup: 1 << 62,
	}
	features := le.Uint32(super[0x60:])
	if features&featureWide != 0 {
		f.descriptorSize = 64
	}
	if features&featureMetaGroups != 0 {
		f.firstMetaGroup = int64(le.Uint32(super[0x104:]))
	}
	if le.Uint16(super[0x38:]) != 0xef53 || le.Uint32(super[0x18:]) != 2 || f.inodesPerGroup == 0 {
		return nil, errors.New("the disk is not ext4 with blocks of 4 KiB")
	}
	if unknown := features &^ knownFeatures; unknown != 0 {
		return nil, fmt.Errorf("the disk was not cleanly left, or has the unknown features %#x", unknown)
	}
	return f, nil
}

// descriptor returns the offset of a group's descriptor.
func (f *ext4) descriptor(group int64) int64 {
	perBlock := blockSize / f.descriptorSize
	block := 1 + group/perBlock
	if first := group - group%perBlock; group/perBlock >= f.firstMetaGroup && first > 0 {
		block = first * f.blocksPerGroup // an even group never has a copy of the superblock before it
	}
	return block*blockSize + group%perBlock*f.descriptorSize
}

type inode struct {
	disk           io.ReaderAt
	mode           uint32
	size, modified int64
	inline         []byte // a short link's target
	extents        []extent
	visits         int
}

// An extent is a run of a file's bytes.
type extent struct{ start, end, onDisk int64 }

func (f *ext4) inode(number uint32) (*inode, error) {
	index := int64(number - 1)
	descriptor, raw := make([]byte, 64), make([]byte, 128)
	if _, err := f.disk.ReadAt(descriptor[:f.descriptorSize], f.descriptor(index/f.inodesPerGroup)); err != nil {
		return nil, err
	}
	table := int64(le.Uint32(descriptor[0x8:])) | int64(le.Uint32(descriptor[0x28:]))<<32
	if _, err := f.disk.ReadAt(raw, table*blockSize+index%f.inodesPerGroup*f.inodeSize); err != nil {
		return nil, err
	}
	n := &inode{
		disk: f.disk, mode: uint32(le.Uint16(raw)), modified: int64(int32(le.Uint32(raw[0x10:]))),
		size: int64(le.Uint32(raw[0x4:])) | int64(le.Uint32(raw[0x6c:]))<<32,
	}
	const hasExtents = 0x80000
	switch body := raw[0x28:0x64]; {
	case n.size < 0:
		return nil, errDamaged
	case le.Uint32(raw[0x20:])&hasExtents != 0:
		return n, n.addExtents(body, 5)
	case n.size >= int64(len(body)):
		return nil, errors.New("it is stored in the manner of ext3")
	default:
		n.inline = body[:n.size]
	}
	return n, nil
}

// addExtents walks one node of the tree of extents.
func (n *inode) addExtents(node []byte, maxDepth int) error {
	const recordSize, unwritten = 12, 1 << 15
	count, depth := int(le.Uint16(node[2:])), int(le.Uint16(node[6:]))
	if n.visits++; le.Uint16(node) != 0xf30a || (count+1)*recordSize > len(node) || depth > maxDepth || n.visits > 1<<12 {
		return errDamaged
	}
	for i := range count {
		record := node[(i+1)*recordSize:]
		if depth > 0 {
			child := make([]byte, blockSize)
			if _, err := n.disk.ReadAt(child, (int64(le.Uint32(record[4:]))|int64(le.Uint16(record[8:]))<<32)*blockSize); err != nil {
				return err
			}
			if err := n.addExtents(child, depth-1); err != nil {
				return err
			}
		} else if start, length := int64(le.Uint32(record)), int64(le.Uint16(record[4:])); length <= unwritten {
			onDisk := int64(le.Uint32(record[8:])) | int64(le.Uint16(record[6:]))<<32
			n.extents = append(n.extents, extent{start * blockSize, (start + length) * blockSize, onDisk * blockSize})
		}
	}
	return nil
}

func (n *inode) content() io.Reader {
	if n.inline != nil {
		return bytes.NewReader(n.inline)
	}
	return io.NewSectionReader(n, 0, n.size)
}

// ReadAt reads zeros in holes.
func (n *inode) ReadAt(p []byte, offset int64) (int, error) {
	clear(p)
	end := offset + int64(len(p))
	for _, e := range n.extents[sort.Search(len(n.extents), func(i int) bool { return n.extents[i].end > offset }):] {
		from, to := max(e.start, offset), min(e.end, end)
		if from >= to {
			break
		}
		if _, err := n.disk.ReadAt(p[from-offset:to-offset], e.onDisk+from-e.start); err != nil {
			return 0, errors.Join(errDamaged, err)
		}
	}
	return len(p), nil
}

// list visits a folder's entries. The blocks of its index read as empty ones.
func (n *inode) list(visit func(name string, number uint32) error) error {
	const headerSize = 8
	content, block := n.content(), make([]byte, blockSize)
	for {
		if _, err := io.ReadFull(content, block); err == io.EOF { // only the content's own end
			return nil
		} else if err != nil {
			return err
		}
		for rest := block; len(rest) >= headerSize; {
			number, size, nameSize := le.Uint32(rest), int(le.Uint16(rest[4:])), int(rest[6])
			if size < headerSize+nameSize || size > len(rest) {
				return errDamaged
			}
			name := string(rest[headerSize:][:nameSize])
			if rest = rest[size:]; number == 0 || name == "." || name == ".." {
				continue
			}
			if name == "" || strings.ContainsAny(name, "/\x00") {
				return errDamaged
			}
			if err := visit(name, number); err != nil {
				return err
			}
		}
	}
}
