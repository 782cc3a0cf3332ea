package qcow2

import (
	"errors"
	"io"
)

type overlay struct {
	*table
	below io.ReaderAt
}

// Overlay returns the disk that file makes of below, whatever backing file it names. It
// reads as zeros where neither has anything, since a disk grows beyond its first layer.
func Overlay(file, below io.ReaderAt) (io.ReaderAt, error) {
	t, err := openTable(file)
	if err != nil {
		return nil, err
	}
	return overlay{t, below}, nil
}

func (o overlay) ReadAt(p []byte, offset int64) (int, error) {
	for done := 0; done < len(p); {
		at := offset + int64(done)
		r, err := o.find(at)
		if err != nil {
			return done, err
		}
		part, n := p[done:][:min(int64(len(p)-done), r.length)], 0
		switch r.kind {
		case absent:
			n, err = o.below.ReadAt(part, at)
		case plain:
			n, err = o.source.ReadAt(part, r.offset)
		case packed:
			err = errDamaged // a running machine compresses nothing
		case zeros:
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return done, err
		}
		clear(part[n:])
		done += len(part)
	}
	return len(p), nil
}
