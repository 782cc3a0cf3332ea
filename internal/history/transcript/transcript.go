// Package transcript keeps what a sandbox's command printed, in its receipt's
// folder, so that it outlives the sandbox.
//
// A transcript is a version, then wire frames. When the file is full it becomes
// the older half, so a guest cannot fill the disk by printing. The text is the
// guest's, and is stored as it came.
package transcript

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/jetable/jetable/internal/wire"
)

const (
	version   = 1
	newerFile = "output"
	olderFile = "output.1"
	// Half is how large each of the two files may grow.
	Half = 8 << 20
)

type header struct {
	Version int `json:"version"`
}

// A Writer adds to a transcript. It is not safe for concurrent use.
type Writer struct {
	dir  string
	file *os.File
	size int64
}

// Open starts or continues the transcript in dir.
func Open(dir string) (*Writer, error) {
	w := &Writer{dir: dir}
	return w, w.open()
}

func (w *Writer) open() (err error) {
	if w.file, err = os.OpenFile(filepath.Join(w.dir, newerFile), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return err
	}
	if w.size, err = read(w.file, 0, func(wire.Kind, []byte) error { return nil }); err == nil {
		err = w.file.Truncate(w.size) // a crash may have cut the last frame short
	}
	if err == nil && w.size == 0 {
		err = w.Write(wire.Message, fmt.Appendf(nil, `{"version":%d}`, version))
	}
	if err != nil {
		_ = w.file.Close()
	}
	return err
}

// Write adds one frame, or nothing.
func (w *Writer) Write(kind wire.Kind, data []byte) error {
	if w.size >= Half {
		if err := os.Rename(filepath.Join(w.dir, newerFile), filepath.Join(w.dir, olderFile)); err != nil {
			return err
		}
		if err := errors.Join(w.file.Close(), w.open()); err != nil {
			return err
		}
	}
	err := wire.WriteFrame(w.file, kind, data)
	if err != nil {
		return errors.Join(err, w.file.Truncate(w.size))
	}
	w.size, err = w.file.Seek(0, io.SeekCurrent)
	return err
}

// Close closes the file.
func (w *Writer) Close() error { return w.file.Close() }

// Exists reports whether dir has a transcript.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, newerFile))
	return err == nil
}

// Read gives each frame in dir to use, and waits for more while growing reports true.
func Read(ctx context.Context, dir string, growing func() bool, use func(wire.Kind, []byte) error) error {
	for name := olderFile; ; name = newerFile {
		f, err := os.Open(filepath.Join(dir, name))
		more := true
		if err == nil {
			more, err = follow(ctx, f, filepath.Join(dir, newerFile), growing, use)
			_ = f.Close()
		} else if errors.Is(err, fs.ErrNotExist) {
			if err = nil; name == newerFile {
				more, err = growing(), pause(ctx)
			}
		}
		if err != nil || !more {
			return err
		}
	}
}

// follow reads f to its last frame, and reports whether another file has taken over at path.
func follow(ctx context.Context, f *os.File, path string, growing func() bool, use func(wire.Kind, []byte) error) (replaced bool, err error) {
	opened, err := f.Stat()
	for offset := int64(0); err == nil; err = pause(ctx) {
		grows := growing()
		named, statErr := os.Stat(path)
		replaced = statErr != nil || !os.SameFile(opened, named)
		if offset, err = read(f, offset, use); err != nil || replaced || !grows {
			break
		}
	}
	return replaced, err
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(50 * time.Millisecond):
		return nil
	}
}

// read returns where the whole frames from offset on end.
func read(f *os.File, offset int64, use func(wire.Kind, []byte) error) (int64, error) {
	section := io.NewSectionReader(f, 0, 1<<62)
	_, _ = section.Seek(offset, io.SeekStart)
	in := bufio.NewReaderSize(section, 64<<10)
	for {
		var err error
		if offset == 0 {
			var h header
			if h, err = wire.Receive[header](in, wire.MaxFrame); h.Version > version {
				return 0, fmt.Errorf("%s has format %d, and this jetable reads up to %d; upgrade jetable", f.Name(), h.Version, version)
			}
		} else if kind, data, readErr := wire.ReadFrame(in, wire.MaxFrame); readErr != nil {
			err = readErr
		} else if err := use(kind, data); err != nil {
			return offset, err
		}
		if err != nil { // the end, or what a crash left there
			return offset, nil
		}
		position, _ := section.Seek(0, io.SeekCurrent)
		offset = position - int64(in.Buffered())
	}
}
