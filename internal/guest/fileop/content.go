//go:build linux

package fileop

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/jetable/jetable/internal/guest/answer"
	"github.com/jetable/jetable/internal/guest/people"
	"github.com/jetable/jetable/internal/wire"
)

// openRegular refuses pipes and devices, which may never answer or never end.
func openRegular(path string, flags int) (*os.File, fs.FileInfo, error) {
	f, err := os.OpenFile(path, flags|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0o644)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = &fs.PathError{Path: path, Err: syscall.EISDIR}
	case !info.Mode().IsRegular():
		err = wire.Refuse(wire.Invalid, path+" is not a regular file")
	default:
		return f, info, nil
	}
	_ = f.Close()
	return nil, nil, err
}

func read(path string, offset int64) (answer.Body, error) {
	f, info, err := openRegular(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	return func(a *answer.Answer) error {
		defer f.Close()
		defer context.AfterFunc(a.Wanted(), func() { _ = f.Close() })()
		err := a.Item(wire.Item{Entry: newDescriber().entry(path, info)})
		if offset > 0 && err == nil {
			_, err = f.Seek(offset, io.SeekStart)
		}
		for buffer := make([]byte, wire.MaxFrame); err == nil; {
			var n int
			if n, err = f.Read(buffer); n > 0 {
				err = wire.WriteFrame(a, wire.Stdout, buffer[:n])
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	}, nil
}

// write writes in place, so that links, watchers and programs that have the file open see it.
func write(path string, op wire.FileOp, who people.Person) (answer.Body, error) {
	if err := makeDirs(filepath.Dir(path), who); err != nil {
		return nil, err
	}
	f, info, err := openRegular(path, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	if err := prepare(f, info, op, who); err != nil {
		_ = f.Close()
		return nil, err
	}
	return func(a *answer.Answer) error {
		if err := cmp.Or(receive(f, a.Input()), f.Close()); err != nil {
			return err
		}
		entry, err := newDescriber().describe(path)
		if err != nil {
			return err
		}
		return a.Item(wire.Item{Entry: entry})
	}, nil
}

// prepare empties the file last, so that a refusal leaves its content.
func prepare(f *os.File, info fs.FileInfo, op wire.FileOp, who people.Person) error {
	if info.Sys().(*syscall.Stat_t).Uid != uint32(who.UID) {
		_ = f.Chown(who.UID, who.GID) // not every file system has owners
	}
	if err := setMetadata(f.Name(), op.Metadata); err != nil {
		return err
	}
	if op.Mode != 0 {
		if err := f.Chmod(fs.FileMode(op.Mode).Perm()); err != nil {
			return err
		}
	}
	if info.Size() == 0 {
		return nil
	}
	return f.Truncate(0)
}

// receive reads to the end even after a failure, since the host reads the answer only then.
func receive(f *os.File, frames io.Reader) (failure error) {
	for {
		_, data, err := wire.ReadFrame(frames, wire.MaxFrame)
		if err != nil || len(data) == 0 {
			return cmp.Or(failure, err)
		}
		if failure == nil {
			_, failure = f.Write(data)
		}
	}
}
