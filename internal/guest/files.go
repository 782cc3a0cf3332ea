//go:build linux

package guest

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/jetable/jetable/internal/wire"
)

func (a account) writeAll(files []wire.File) error {
	for _, file := range files {
		if err := a.write(file); err != nil {
			return err
		}
	}
	return nil
}

// write replaces what is at the file's path, and does not follow a link there.
func (a account) write(file wire.File) error {
	if file.Dir {
		return errors.Join(a.makeDir(file.Path), os.Chmod(file.Path, fs.FileMode(cmp.Or(file.Mode, 0o755))))
	}
	if err := a.makeDir(filepath.Dir(file.Path)); err != nil {
		return err
	}
	_ = os.Remove(file.Path)
	var err error
	if file.Link != "" {
		err = os.Symlink(file.Link, file.Path)
	} else {
		err = os.WriteFile(file.Path, file.Data, fs.FileMode(cmp.Or(file.Mode, 0o644)))
	}
	return cmp.Or(err, a.own(file.Path))
}

func (a account) makeDir(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := a.makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	return cmp.Or(os.Mkdir(path, 0o755), a.own(path))
}

// own gives path to the user if it is in the user's home.
func (a account) own(path string) error {
	if !strings.HasPrefix(path+"/", wire.Home+"/") {
		return nil
	}
	return os.Lchown(path, a.uid, a.gid)
}

// overwrite is os.WriteFile without emptying the file first, which has ext4 free its blocks and write it out at once.
func overwrite(path, text string, mode fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, mode)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	if end, _ := f.Seek(0, io.SeekEnd); err == nil && end > int64(len(text)) {
		err = f.Truncate(int64(len(text)))
	}
	return errors.Join(err, f.Close())
}
