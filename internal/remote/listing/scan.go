package listing

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"github.com/jetable/jetable/internal/host/nofollow"
)

// A Scanner lists a folder.
type Scanner struct {
	Folder *nofollow.Folder
	// Skip picks paths to leave out, with all that is beneath them.
	Skip func(path string) bool
	// Earlier spares reading the files that have not changed since it was made, on this computer.
	Earlier Listing
	// Denied is told of each path that may not be read. It is tried once more
	// if that returns true, and is otherwise left out.
	Denied func(path string, mode fs.FileMode) bool
}

// Scan lists all that is in the folder.
func (s Scanner) Scan() (Listing, error) {
	l := make(Listing, len(s.Earlier))
	return l, s.folder(l, ".")
}

func (s Scanner) folder(l Listing, dir string) error {
	names, err := s.Folder.Names(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if name = path.Join(dir, name); s.Skip(name) {
			continue
		}
		info, err := s.Folder.Lstat(name)
		if err != nil {
			return err
		}
		err = s.add(l, name, info)
		if errors.Is(err, fs.ErrPermission) && s.Denied(name, info.Mode) {
			err = s.add(l, name, info)
		} else if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
			err = nil
			delete(l, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s Scanner) add(l Listing, name string, info nofollow.Info) (err error) {
	e := Of(name, info)
	if !e.Exists() {
		return nil
	} else if err := e.check(); err != nil {
		return err
	} else if len(l) >= MaxEntries {
		return ErrTooMany
	}
	old := s.Earlier[name]
	switch {
	case !e.IsFile():
	case old.seen == info.Changed.UnixNano() && old.IsFile() && old.Size == e.Size && old.MTime == e.MTime:
		e.Sum, e.seen = old.Sum, old.seen
	default:
		if isSettled(info.Changed) {
			e.seen = info.Changed.UnixNano()
		}
		file, err := s.Folder.OpenFile(name, os.O_RDONLY)
		if err != nil {
			return err
		}
		defer file.Close()
		if e.Sum, err = SumOf(file, e.Size); err != nil {
			return fmt.Errorf("read %s: %w", name, err)
		}
	}
	if l[name] = e; e.Mode.IsDir() {
		return s.folder(l, name)
	}
	return nil
}

// isSettled reports whether a further write would give a file another change time.
func isSettled(changed time.Time) bool {
	if changed.Nanosecond() == 0 { // the file system may count in steps of two seconds
		return time.Since(changed) > 2*time.Second
	}
	return time.Since(changed) > 50*time.Millisecond
}

// SumOf reads up to size bytes.
func SumOf(r io.Reader, size int64) (Sum, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, io.LimitReader(r, size))
	return Sum(hash.Sum(nil)), err
}
