//go:build linux

package guest

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire"
)

// export sends the disk's files, for the walls that cannot mount it. The
// archive ends in an entry named ".", by which the host knows that it is whole.
func export() (func(wire.Stream), error) {
	const disk = "/run/jetable/disk" // without what is mounted on it
	if err := mount("/", disk, "", unix.MS_BIND, ""); err != nil {
		return nil, err
	}
	return func(stream wire.Stream) {
		buffered := bufio.NewWriterSize(stream, 128<<10)
		e := exporter{archive: tar.NewWriter(buffered), links: map[uint64]string{}, buffer: make([]byte, 128<<10)}
		err := errors.Join(os.Chdir(disk), filepath.WalkDir(".", e.add), os.Chdir("/"))
		if err == nil {
			err = errors.Join(e.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "."}), e.archive.Close(), buffered.Flush())
		}
		if err != nil {
			log.Print("export: ", err)
		}
	}, nil
}

type exporter struct {
	archive *tar.Writer
	links   map[uint64]string // the first name of each file that has several
	buffer  []byte
}

func (e exporter) add(path string, entry fs.DirEntry, err error) error {
	if err != nil || path == "." {
		return err
	}
	if entry.IsDir() && slices.Contains([]string{"boot", "lib/modules", "usr/lib/modules", "lost+found"}, path) {
		return filepath.SkipDir
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}
	stat := info.Sys().(*syscall.Stat_t)
	header := &tar.Header{Name: path, Mode: int64(stat.Mode & 0o7777), ModTime: info.ModTime(), Format: tar.FormatGNU}
	switch first, linked := e.links[stat.Ino]; {
	case entry.IsDir():
		header.Typeflag = tar.TypeDir
	case entry.Type() == fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = os.Readlink(path); err != nil {
			return err
		}
	case !entry.Type().IsRegular():
		return nil
	case linked:
		header.Typeflag, header.Linkname = tar.TypeLink, first
	default:
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
		if stat.Nlink > 1 {
			e.links[stat.Ino] = path
		}
	}
	if err := e.archive.WriteHeader(header); err != nil || header.Size == 0 {
		return err
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0) // os.Open makes five calls, and they are dear here
	if err != nil {
		return &fs.PathError{Op: "open", Path: path, Err: err}
	}
	f := os.NewFile(uintptr(fd), path)
	defer f.Close()
	_, err = io.CopyBuffer(e.archive, io.LimitReader(f, header.Size), e.buffer)
	return err
}
