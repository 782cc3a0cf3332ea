package kube

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/serve/service"
)

// A volume is the folder of one namespace's archives, or empty. Only servers see it, so no pod can read another's.
type volume string

const archiveSuffix = ".tar.zst"

func errNoVolume() error {
	return service.Unsupported.Errorf("snapshots on Kubernetes need a volume, and this server has none; its operator can give it one with --volume")
}

func openVolume(root, namespace string) (volume, error) {
	if root == "" {
		return "", nil
	}
	// The root is not made: a mistyped one would be no volume, and lose what was put there.
	v := volume(filepath.Join(root, namespace))
	err := os.Mkdir(string(v), 0o770)
	if err == nil || errors.Is(err, fs.ErrExist) {
		var name string
		if name, err = v.write(func(io.Writer) error { return nil }); err == nil {
			return v, v.remove(name)
		}
	}
	return "", fmt.Errorf("cannot use the volume: %w; --volume names a folder that this user can write to", err)
}

func (v volume) path(name string) string { return filepath.Join(string(v), filepath.Base(name)) }

// write returns the name of a new file, once that would survive a power cut.
func (v volume) write(fill func(io.Writer) error) (name string, err error) {
	f, err := os.CreateTemp(string(v), "*"+archiveSuffix)
	if err != nil {
		return "", err
	}
	if err = fill(f); err == nil {
		err = errors.Join(f.Sync(), disk.Sync(string(v)))
	}
	if err = errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(f.Name())
		return "", err
	}
	return filepath.Base(f.Name()), nil
}

func (v volume) reader(name string) func(io.Writer) error {
	return func(w io.Writer) error {
		if v == "" {
			return errNoVolume()
		}
		f, err := os.Open(v.path(name))
		if err != nil {
			return fmt.Errorf("%w; do all the servers have the same volume?", err)
		}
		defer f.Close()
		_, err = io.Copy(w, f)
		return err
	}
}

func (v volume) remove(name string) error {
	if v == "" {
		return nil
	}
	if err := os.Remove(v.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// olderThan returns the archives that nothing has written to since then.
func (v volume) olderThan(then time.Time) (names []string) {
	entries, _ := os.ReadDir(string(v))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), archiveSuffix) && info.ModTime().Before(then) {
			names = append(names, entry.Name())
		}
	}
	return names
}
