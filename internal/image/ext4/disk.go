// Package ext4 writes a tree of files as an ext4 file system that a guest can
// mount, write to and grow. It needs no program, no root and no Linux.
//
// The libraries that do this make read-only file systems, with no journal,
// which a kernel cannot grow. This package never reads a file system: what it
// knows of a file it keeps in memory.
package ext4

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

const (
	blockSize      = 4096
	groupBlocks    = 8 * blockSize
	inodeSize      = 256
	groupInodes    = 8192
	tableBlocks    = groupInodes * inodeSize / blockSize
	descriptorSize = 32
	// A meta group is as many groups as one block describes. Each holds its own
	// descriptors, so where a block lies does not depend on the final size.
	metaGroup = blockSize / descriptorSize
)

// MaxBytes is the most that a Disk takes, replaced files included.
const MaxBytes = 32 << 30

// ErrTooLarge means that MaxBytes was passed.
var ErrTooLarge = fmt.Errorf("it holds more than %d GiB", MaxBytes>>30)

// A Kind is the type of a file, as in st_mode.
type Kind uint16

// The kinds of files.
const (
	Pipe    Kind = 0o010000
	Char    Kind = 0o020000
	Dir     Kind = 0o040000
	Block   Kind = 0o060000
	File    Kind = 0o100000
	Symlink Kind = 0o120000
)

// A Node is a file. One that is not a folder may be in the tree many times, as hard links.
type Node struct {
	Kind         Kind
	Perm         uint16 // with the setuid, setgid and sticky bits
	UID, GID     uint32
	ModTime      time.Time
	Xattrs       map[string]string
	Target       string // of a symbolic link
	Major, Minor uint32
	Children     map[string]*Node

	size    int64
	extents []extent
	number  uint32
	links   int
}

// Size is that of what Store was given.
func (n *Node) Size() int64 { return n.size }

// An extent is a run of blocks within one group.
type extent struct{ start, count uint32 }

// A Disk is a file system that is being written.
type Disk struct {
	file   *os.File
	next   uint32 // the first block that was never given out
	size   int64  // of the file
	buffer []byte
}

// New starts a file system in an empty file, which stays sparse.
func New(file *os.File) *Disk { return &Disk{file: file, buffer: make([]byte, 1<<20)} }

// hasSuperblock is true of groups 0 and 1, and the powers of 3, 5 and 7.
func hasSuperblock(group uint32) bool {
	for _, base := range []uint32{3, 5, 7} {
		power := uint32(1)
		for power < group {
			power *= base
		}
		if power == group {
			return true
		}
	}
	return group == 0
}

func hasDescriptors(group uint32) bool { return (group+1)%metaGroup <= 2 }

// descriptorBlock is where a group that has descriptors keeps them.
func descriptorBlock(group uint32) uint32 {
	if hasSuperblock(group) {
		return group*groupBlocks + 1
	}
	return group * groupBlocks
}

// bitmapBlock is a group's block bitmap. Its inode bitmap, its inode table and its data follow.
func bitmapBlock(group uint32) uint32 {
	if hasDescriptors(group) {
		return descriptorBlock(group) + 1
	}
	return descriptorBlock(group)
}

func dataBlock(group uint32) uint32 { return bitmapBlock(group) + 2 + tableBlocks }

func (d *Disk) allocate(size int64) ([]extent, error) {
	if size < 0 || size > MaxBytes-int64(d.next)*blockSize {
		return nil, ErrTooLarge
	}
	var extents []extent
	for left := uint32((size + blockSize - 1) / blockSize); left > 0; {
		group := d.next / groupBlocks
		d.next = max(d.next, dataBlock(group))
		count := min(left, (group+1)*groupBlocks-d.next)
		extents = append(extents, extent{d.next, count})
		d.next, left = d.next+count, left-count
	}
	return extents, nil
}

// Store makes the next size bytes of r the content of node.
func (d *Disk) Store(node *Node, r io.Reader, size int64) (err error) {
	if node.extents, err = d.allocate(size); err != nil {
		return err
	}
	node.size = size
	for _, e := range node.extents {
		at := int64(e.start) * blockSize
		for left := min(size, int64(e.count)*blockSize); left > 0; {
			chunk := d.buffer[:min(left, int64(len(d.buffer)))]
			if _, err := io.ReadFull(r, chunk); errors.Is(err, io.EOF) {
				return io.ErrUnexpectedEOF
			} else if err != nil {
				return err
			}
			if chunk[0] != 0 || !bytes.Equal(chunk[1:], chunk[:len(chunk)-1]) { // zeros stay a hole
				if _, err := d.file.WriteAt(chunk, at); err != nil {
					return err
				}
			}
			n := int64(len(chunk))
			at, left, size = at+n, left-n, size-n
		}
	}
	return d.reach()
}

// reach makes the file long enough to read every block that was given out.
func (d *Disk) reach() error {
	size := int64(d.next/groupBlocks+1) * groupBlocks * blockSize
	if size == d.size {
		return nil
	}
	d.size = size
	return d.file.Truncate(size)
}

// Open returns what Store was given.
func (d *Disk) Open(node *Node) io.Reader {
	var parts []io.Reader
	for _, e := range node.extents {
		parts = append(parts, io.NewSectionReader(d.file, int64(e.start)*blockSize, int64(e.count)*blockSize))
	}
	return io.LimitReader(io.MultiReader(parts...), node.size)
}
