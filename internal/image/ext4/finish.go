package ext4

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"time"
)

const (
	rootInode      = 2
	journalInode   = 8
	firstInode     = 11
	extraInodeSize = 32
	journalBytes   = 64 << 20
)

// writer lays a finished tree on the disk.
type writer struct {
	*Disk
	uuid    [16]byte
	inodes  uint32            // how many are numbered, which leaves no gaps
	bitmaps map[uint32][]byte // of the blocks in use, by group
	folders map[uint32]uint16 // by group
}

// Finish writes the tree under root, and returns the size of the file system.
// The blocks of files that have left the tree are free in it.
func (d *Disk) Finish(root *Node) (int64, error) {
	w := &writer{Disk: d, inodes: firstInode - 1, bitmaps: map[uint32][]byte{}, folders: map[uint32]uint16{}}
	rand.Read(w.uuid[:])
	if lost := root.Children["lost+found"]; lost == nil || lost.Kind != Dir {
		root.Children["lost+found"] = &Node{Kind: Dir, Perm: 0o700}
	}
	root.number, root.links = rootInode, 1
	nodes := []*Node{root}
	for folders := [][2]*Node{{root, root}}; len(folders) > 0; folders = folders[1:] {
		dir, parent := folders[0][0], folders[0][1]
		dir.links++ // its "."
		for _, name := range slices.Sorted(maps.Keys(dir.Children)) {
			child := dir.Children[name]
			if child.links++; child.links > maxLinks {
				return 0, fmt.Errorf("%q has more than %d hard links", name, maxLinks)
			}
			if child.number == 0 {
				w.inodes++
				child.number, nodes = w.inodes, append(nodes, child)
			}
			if child.Kind == Dir {
				dir.links++ // the child's ".."
				folders = append(folders, [2]*Node{child, dir})
			}
		}
		data := listing(dir, parent)
		if err := d.Store(dir, bytes.NewReader(data), int64(len(data))); err != nil {
			return 0, err
		}
	}
	journal, err := w.journal()
	if err != nil {
		return 0, err
	}
	for _, node := range append(nodes, journal) {
		if node.Kind == Symlink && len(node.Target) >= 60 {
			err = d.Store(node, strings.NewReader(node.Target), int64(len(node.Target)))
		}
		if err := errors.Join(err, w.writeInode(node)); err != nil {
			return 0, err
		}
	}
	groups := max(d.next/groupBlocks, w.inodes/groupInodes) + 2 // one is spare, for a disk that is not grown
	size := int64(groups) * groupBlocks * blockSize
	return size, errors.Join(w.writeGroups(groups), d.file.Truncate(size))
}

func (w *writer) journal() (*Node, error) {
	var header []byte
	for _, field := range []uint32{0xc03b3998, 4, 0, blockSize, journalBytes / blockSize, 1, 1, 0, 0, 0, 0, 0} {
		header = binary.BigEndian.AppendUint32(header, field)
	}
	header = binary.BigEndian.AppendUint32(append(header, w.uuid[:]...), 1)
	extents, err := w.allocate(journalBytes)
	if err == nil {
		_, err = w.file.WriteAt(header, int64(extents[0].start)*blockSize)
	}
	return &Node{Kind: File, Perm: 0o600, size: journalBytes, extents: extents, number: journalInode, links: 1}, err
}

func (w *writer) writeBlock(data []byte) (uint32, error) {
	extents, err := w.allocate(blockSize)
	if err != nil {
		return 0, err
	}
	w.use(extents[0])
	_, err = w.file.WriteAt(data, int64(extents[0].start)*blockSize)
	return extents[0].start, err
}

func (w *writer) use(e extent) {
	group := e.start / groupBlocks
	if w.bitmaps[group] == nil {
		w.bitmaps[group] = make([]byte, blockSize)
	}
	setBits(w.bitmaps[group], e.start%groupBlocks, e.count)
}

func setBits(bitmap []byte, from, count uint32) {
	for bit := from; bit < from+count; bit++ {
		bitmap[bit/8] |= 1 << (bit % 8)
	}
}

func countClear(bitmap []byte) (n uint32) {
	for _, b := range bitmap {
		n += uint32(bits.OnesCount8(^b))
	}
	return n
}

// writeGroups writes the bitmaps, the descriptors and the superblock, with their copies.
func (w *writer) writeGroups(groups uint32) (err error) {
	write := func(data []byte, at int64) {
		if err == nil {
			_, err = w.file.WriteAt(data, at)
		}
	}
	descriptors := make([]byte, (groups/metaGroup+1)*blockSize)
	var free uint32
	for group := range groups {
		w.use(extent{group * groupBlocks, dataBlock(group) - group*groupBlocks})
		used := min(w.inodes-min(w.inodes, group*groupInodes), groupInodes)
		inodes := make([]byte, blockSize)
		setBits(inodes, 0, used)
		setBits(inodes, groupInodes, groupBlocks-groupInodes)
		write(slices.Concat(w.bitmaps[group], inodes), int64(bitmapBlock(group))*blockSize)

		const tableIsZeroed = 4
		raw, spare := descriptors[group*descriptorSize:], countClear(w.bitmaps[group])
		for i := range uint32(3) {
			le.PutUint32(raw[4*i:], bitmapBlock(group)+i)
		}
		for i, field := range []uint16{uint16(spare), uint16(groupInodes - used), w.folders[group], tableIsZeroed} {
			le.PutUint16(raw[0x0c+2*i:], field)
		}
		le.PutUint16(raw[0x1e:], crc16(slices.Concat(w.uuid[:], le.AppendUint32(nil, group), raw[:0x1e])))
		free += spare
	}
	super := w.superblock(groups, free)
	for group := range groups {
		if hasDescriptors(group) {
			write(descriptors[group/metaGroup*blockSize:][:blockSize], int64(descriptorBlock(group))*blockSize)
		}
		if hasSuperblock(group) {
			le.PutUint16(super[0x5a:], uint16(group))
			write(super, max(int64(group)*groupBlocks*blockSize, 1024))
		}
	}
	return err
}

func (w *writer) superblock(groups, free uint32) []byte {
	const (
		compatible   = 0x4 | 0x8 | 0x20                     // has_journal, ext_attr, dir_index
		incompatible = 0x2 | 0x10 | 0x40 | 0x200            // filetype, meta_bg, extent, flex_bg
		readOnly     = 0x1 | 0x2 | 0x8 | 0x10 | 0x20 | 0x40 // sparse_super, large_file, huge_file, uninit_bg, dir_nlink, extra_isize
	)
	now := uint32(time.Now().Unix())
	super := make([]byte, 1024)
	for at, field := range map[int]uint32{
		0x00: groups * groupInodes, 0x04: groups * groupBlocks, 0x0c: free, 0x10: groups*groupInodes - w.inodes,
		0x18: 2, 0x1c: 2, // blocks and clusters of 2^(10+2) bytes
		0x20: groupBlocks, 0x24: groupBlocks, 0x28: groupInodes, 0x30: now, 0x40: now, 0x108: now,
		0x34: 0xffff << 16,   // no limit on mounts between checks
		0x38: 0xef53 | 1<<16, // the magic number; cleanly unmounted
		0x3c: 1, 0x4c: 1,     // go on after errors; revision 1
		0x54: firstInode, 0x58: inodeSize, 0x5c: compatible, 0x60: incompatible, 0x64: readOnly, 0xe0: journalInode,
		0xfc:  1,         // large folders are indexed by half MD4,
		0x160: 2,         // of unsigned bytes
		0x100: 0x4 | 0x8, // mount with user_xattr and acl
		0x15c: extraInodeSize | extraInodeSize<<16,
		0x174: 4, // grow by 2^4 groups at a time
	} {
		le.PutUint32(super[at:], field)
	}
	copy(super[0x68:], w.uuid[:])
	rand.Read(super[0xec:0xfc]) // the seed of the folders' hashes
	return super
}

func crc16(data []byte) uint16 {
	crc := uint16(0xffff)
	for _, b := range data {
		crc ^= uint16(b)
		for range 8 {
			crc = crc>>1 ^ 0xa001*(crc&1)
		}
	}
	return crc
}
