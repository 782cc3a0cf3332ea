//go:build linux

package fileop

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/jetable/jetable/internal/guest/answer"
	"github.com/jetable/jetable/internal/wire"
)

// openRegular refuses pipes and devices, which may never answer or never end.
func openRegular(path string, flags int) (*os.File, fs.FileInfo, error) {
	f, err := os.OpenFile(path, flags|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0o644)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil {
		err = checkRegular(path, info)
	}
	if err == nil {
		return f, info, nil
	}
	_ = f.Close()
	return nil, nil, err
}

func checkRegular(path string, info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return &fs.PathError{Path: path, Err: syscall.EISDIR}
	case !info.Mode().IsRegular():
		return wire.Refuse(wire.Invalid, path+" is not a regular file")
	}
	return nil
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
