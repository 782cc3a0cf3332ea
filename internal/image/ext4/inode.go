package ext4

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math"
	"slices"
)

var le = binary.LittleEndian

// maxLinks is the most names that a file can have.
const maxLinks = 65000

// writeInode stores a node whose content is stored, and whose links are counted.
func (w *writer) writeInode(node *Node) error {
	raw := make([]byte, inodeSize)
	put := func(at int, value uint32) { le.PutUint32(raw[at:], value) }
	inline := raw[0x28:0x64]
	extra := uint32(0) // blocks beside the content
	switch {
	case node.Kind == Symlink && len(node.Target) < len(inline):
		node.size = int64(copy(inline, node.Target))
	case node.Kind == Char || node.Kind == Block:
		le.PutUint32(inline[4:], node.Minor&0xff|node.Major&0xfff<<8|node.Minor&^0xff<<12)
	case node.Kind != Pipe:
		put(0x20, 0x80000) // it has extents
		if len(node.extents) <= 4 {
			putLeaves(inline, node.extents)
			break
		}
		// One block of leaves covers more than MaxBytes.
		leaves := make([]byte, blockSize)
		putLeaves(leaves, node.extents)
		block, err := w.writeBlock(leaves)
		if err != nil {
			return err
		}
		putExtentHeader(inline, 1, 1)
		le.PutUint32(inline[16:], block)
		extra++
	}
	attributes, err := xattrBlock(node.Xattrs)
	if err == nil && attributes != nil {
		var block uint32
		block, err = w.writeBlock(attributes)
		put(0x68, block)
		extra++
	}
	if err != nil {
		return err
	}
	for _, e := range node.extents {
		w.use(e)
		extra += e.count
	}

	links := node.links
	if links > maxLinks { // a folder whose folders are too many to count
		links = 1
	}
	put(0x00, uint32(node.Kind)|uint32(node.Perm&0o7777)|node.UID<<16)
	put(0x04, uint32(node.size))
	for _, at := range []int{0x08, 0x0c, 0x10} {
		put(at, uint32(min(max(node.ModTime.Unix(), 0), math.MaxInt32)))
	}
	put(0x18, node.GID&0xffff|uint32(links)<<16)
	put(0x1c, extra*(blockSize/512))
	put(0x6c, uint32(node.size>>32))
	put(0x78, node.UID>>16|node.GID&^0xffff)
	put(0x80, extraInodeSize)
	group, index := (node.number-1)/groupInodes, (node.number-1)%groupInodes
	if node.Kind == Dir {
		w.folders[group]++
	}
	_, err = w.file.WriteAt(raw, int64(bitmapBlock(group)+2)*blockSize+int64(index)*inodeSize)
	return err
}

func putExtentHeader(raw []byte, entries, depth int) {
	for i, field := range []int{0xf30a, entries, len(raw)/12 - 1, depth} {
		le.PutUint16(raw[2*i:], uint16(field))
	}
}

func putLeaves(raw []byte, extents []extent) {
	putExtentHeader(raw, len(extents), 0)
	offset := uint32(0)
	for i, e := range extents {
		for j, field := range []uint32{offset, e.count, e.start} {
			le.PutUint32(raw[12*(i+1)+4*j:], field)
		}
		offset += e.count
	}
}

var entryTypes = map[Kind]byte{File: 1, Dir: 2, Char: 3, Block: 4, Pipe: 5, Symlink: 7}

// listing returns the content of a folder whose children are numbered.
func listing(dir, parent *Node) []byte {
	var data []byte
	last := 0
	fillBlock := func() { // the last entry of a block takes the rest of it
		data = append(data, make([]byte, -len(data)&(blockSize-1))...)
		le.PutUint16(data[last+4:], uint16(len(data)-last))
	}
	add := func(name string, node *Node) {
		size := 8 + (len(name)+3)&^3
		if len(data)%blockSize+size > blockSize {
			fillBlock()
		}
		last = len(data)
		data = le.AppendUint16(le.AppendUint32(data, node.number), uint16(size))
		data = append(append(data, byte(len(name)), entryTypes[node.Kind]), name...)
		data = append(data, bytes.Repeat([]byte{0}, -len(name)&3)...)
	}
	add(".", dir)
	add("..", parent)
	for _, name := range slices.Sorted(maps.Keys(dir.Children)) {
		add(name, dir.Children[name])
	}
	fillBlock()
	return data
}
