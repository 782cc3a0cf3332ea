package nofollow

import (
	"bytes"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// CopyOut copies from to a new file at the trusted path to.
func CopyOut(to string, from *os.File) error {
	if cloneAs(to, from) {
		return nil
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(Copy(file, from), file.Close())
}

// Clone is CopyOut where that takes no time and no space, and reports whether it does.
func Clone(to string, from *os.File) bool {
	if cloneAs(to, from) {
		return true
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return false
	}
	defer file.Close()
	if reflink(file, from) {
		return true
	}
	_ = os.Remove(to)
	return false
}

// Copy fills the empty file to with the content of from. It shares blocks
// where the file system can, and holes stay holes.
func Copy(to, from *os.File) error {
	if reflink(to, from) {
		return nil
	}
	size, err := from.Seek(0, io.SeekEnd)
	if err == nil && !seeksHoles {
		return copyByReading(to, from, size)
	}
	for offset := int64(0); err == nil && offset < size; {
		start, end := NextData(from, offset, size)
		if _, err = from.Seek(start, io.SeekStart); err == nil {
			_, err = to.Seek(start, io.SeekStart)
		}
		if err == nil {
			_, err = io.Copy(to, io.LimitReader(from, end-start))
		}
		offset = end
	}
	if err != nil {
		return err
	}
	return to.Truncate(size)
}

// chunk is how much is read at once.
const chunk = 64 << 10

// copyByReading leaves a hole wherever it reads a chunk of zeros.
func copyByReading(to, from *os.File, size int64) error {
	buf, zeros := make([]byte, min(size, chunk)), make([]byte, min(size, chunk))
	for offset := int64(0); offset < size; offset += chunk {
		n, err := from.ReadAt(buf, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if !bytes.Equal(buf[:n], zeros[:n]) {
			if _, err := to.WriteAt(buf[:n], offset); err != nil {
				return err
			}
		}
	}
	return to.Truncate(size)
}

// NextData returns the first stretch at or after offset that is not known to be a hole.
func NextData(f *os.File, offset, size int64) (start, end int64) {
	if !seeksHoles {
		return offset, size
	}
	start, err := f.Seek(offset, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) {
		return size, size
	}
	if err == nil {
		end, err = f.Seek(start, unix.SEEK_HOLE)
	}
	if err != nil || end <= start {
		return offset, size
	}
	return start, end
}

// Holds reports whether name is a regular file with the same bytes as the one
// that open returns. It is false when either cannot be read.
func (f *Folder) Holds(name string, open func() (*os.File, error)) bool {
	a, err := f.OpenFile(name, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer a.Close()
	b, err := open()
	if err != nil {
		return false
	}
	defer b.Close()
	size, errA := a.Seek(0, io.SeekEnd)
	sizeB, errB := b.Seek(0, io.SeekEnd)
	if errA != nil || errB != nil || size != sizeB {
		return false
	}
	bufA, bufB := make([]byte, min(size, chunk)), make([]byte, min(size, chunk))
	for offset := int64(0); offset < size; offset += chunk {
		if offset > 0 { // Skip a hole that both have.
			startA, _ := NextData(a, offset, size)
			startB, _ := NextData(b, offset, size)
			offset = min(startA, startB, size)
		}
		n := min(size-offset, chunk)
		_, errA = a.ReadAt(bufA[:n], offset)
		_, errB = b.ReadAt(bufB[:n], offset)
		if errA != nil || errB != nil || !bytes.Equal(bufA[:n], bufB[:n]) {
			return false
		}
	}
	return true
}
