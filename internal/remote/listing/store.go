package listing

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/host/nofollow"
)

// A Store is a folder of contents, each named by its sum. It has one user at a time.
type Store string

func (s Store) path(sum Sum) string { return filepath.Join(string(s), sum.String()) }

// Lacks returns one file for each content of l that is not in the store.
func (s Store) Lacks(l Listing) Listing {
	lacking, checked := Listing{}, map[Sum]bool{}
	for _, e := range l.Sorted() {
		if !e.IsFile() || checked[e.Sum] {
			continue
		}
		checked[e.Sum] = true
		if info, err := os.Stat(s.path(e.Sum)); err != nil || info.Size() != e.Size { // as a power cut may leave it
			lacking[e.Path] = e
		}
	}
	return lacking
}

// Add stores one content, whole or not at all. It is what Receive takes.
func (s Store) Add(_ Entry, fill func(io.Writer) (Sum, error)) error {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(string(s), "partial"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	sum, err := fill(file)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), s.path(sum))
}

// Keep removes the contents that none of the listings has.
func (s Store) Keep(listings ...Listing) {
	used := map[string]bool{}
	for _, l := range listings {
		for _, e := range l {
			used[s.path(e.Sum)] = true
		}
	}
	entries, _ := os.ReadDir(string(s))
	for _, entry := range entries {
		if path := filepath.Join(string(s), entry.Name()); !used[path] {
			_ = os.Remove(path)
		}
	}
}

// Lay makes changes in a folder, with contents from the store. It returns them as a Scanner's Earlier.
func (s Store) Lay(folder *nofollow.Folder, changes Listing) (Listing, error) {
	entries, laid := changes.Sorted(), Listing{}
	for _, e := range slices.Backward(entries) {
		if now, _ := folder.Lstat(e.Path); now.Exists && (!now.IsDir() || !e.Mode.IsDir()) {
			// A folder stays for what the listings leave out of it.
			if err := folder.Remove(e.Path, now.IsDir()); err != nil && (e.Exists() || !errors.Is(err, fs.ErrExist)) {
				return nil, err
			}
		}
	}
	for _, e := range entries {
		if err := s.make(folder, &e); err != nil {
			return nil, err
		}
		laid[e.Path] = e
	}
	for _, e := range slices.Backward(entries) {
		if e.Mode.IsDir() {
			if err := folder.Chmod(e.Path, e.Mode.Perm()); err != nil {
				return nil, err
			}
		}
	}
	return laid, nil
}

func (s Store) make(folder *nofollow.Folder, e *Entry) (err error) {
	switch {
	case !e.Exists():
		return nil
	case e.Mode.IsDir():
		if err := folder.Make(e.Path, nofollow.Info{Mode: fs.ModeDir | 0o700}); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	case e.IsFile():
		err = s.copyTo(folder, *e)
	default:
		err = folder.Make(e.Path, nofollow.Info{Mode: e.Mode, Target: e.Target})
	}
	if err != nil {
		return err
	}
	err = folder.SetModTime(e.Path, time.Unix(0, e.MTime))
	info, _ := folder.Lstat(e.Path)
	e.seen = info.Changed.UnixNano()
	return err
}

func (s Store) copyTo(folder *nofollow.Folder, e Entry) error {
	from, err := os.Open(s.path(e.Sum))
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := folder.Create(e.Path, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(nofollow.Copy(to, from), to.Chmod(e.Mode.Perm()), to.Close())
}
