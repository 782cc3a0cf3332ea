//go:build linux

// Package export reads the files out of an image's disk, for the walls that
// cannot mount one. Under emulation a machine would take minutes over it.
//
// A guest may have written the disk. So this code runs in a process that can
// only read the disk and write its answer, and the host distrusts that answer too.
package export

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire/qcow2"
)

// unused are the folders that only a machine has use for.
var unused = []string{"boot", "lib/modules", "usr/lib/modules", "lost+found"}

// Archive writes the files of a disk, which is a raw ext4 file system and the qcow2
// overlays on it. The last entry is named ".", by which a reader knows that it has all.
func Archive(w io.Writer, layers []io.ReaderAt) (err error) {
	disk := layers[0]
	for _, layer := range layers[1:] {
		if disk, err = qcow2.Overlay(layer, disk); err != nil {
			return fmt.Errorf("cannot read a layer of the disk: %w", err)
		}
	}
	files, err := openExt4(disk)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(w, 256<<10)
	e := exporter{files: files, archive: tar.NewWriter(buffered), names: map[uint32]string{}, buffer: make([]byte, 256<<10)}
	if err := e.add(".", rootInode); err != nil {
		return err
	}
	return errors.Join(e.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "."}), e.archive.Close(), buffered.Flush())
}

type exporter struct {
	files   *ext4
	archive *tar.Writer
	names   map[uint32]string // the first name of each inode
	buffer  []byte
}

func (e exporter) add(name string, number uint32) error {
	node, err := e.files.inode(number)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	first, seen := e.names[number]
	e.names[number] = name
	header := &tar.Header{Name: name, Mode: int64(node.mode & 0o7777), ModTime: time.Unix(node.modified, 0), Format: tar.FormatGNU}
	switch kind := node.mode & unix.S_IFMT; {
	case kind == unix.S_IFDIR && (seen || len(name) > unix.PathMax):
		return fmt.Errorf("%s: %w", name, errDamaged)
	case kind == unix.S_IFDIR:
		header.Typeflag = tar.TypeDir
		return e.addFolder(header, node)
	case kind == unix.S_IFLNK:
		target, err := io.ReadAll(io.LimitReader(node.content(), unix.PathMax))
		header.Typeflag, header.Linkname = tar.TypeSymlink, string(target)
		return errors.Join(err, e.archive.WriteHeader(header))
	case kind != unix.S_IFREG:
		return nil
	case seen:
		header.Typeflag, header.Linkname = tar.TypeLink, first
		return e.archive.WriteHeader(header)
	}
	header.Typeflag, header.Size = tar.TypeReg, node.size
	if err := e.archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.CopyBuffer(e.archive, node.content(), e.buffer)
	return err
}

func (e exporter) addFolder(header *tar.Header, node *inode) error {
	if slices.Contains(unused, header.Name) {
		return nil
	}
	if header.Name != "." {
		if err := e.archive.WriteHeader(header); err != nil {
			return err
		}
	}
	return node.list(func(name string, number uint32) error { return e.add(path.Join(header.Name, name), number) })
}
