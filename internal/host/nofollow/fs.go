package nofollow

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// FS returns the regular files and folders below dir, to be read. A symlink is not there.
func (f *Folder) FS(dir string) fs.FS { return below{f, dir} }

type below struct {
	folder *Folder
	dir    string
}

func (b below) Open(name string) (fs.File, error) {
	if !Valid(name) {
		return nil, fs.ErrInvalid
	}
	file, err := b.folder.open(path.Join(b.dir, name), os.O_RDONLY, 0)
	if errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, err
	}
	if info, err := Stat(file); err != nil || !info.IsFile() && !info.IsDir() {
		_ = file.Close()
		return nil, fs.ErrInvalid
	}
	return file, nil
}
