package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/image/oci"
)

// A History is what a name has stood for. The name is a plain one, or an oci.Source.
type History struct {
	Version int    `json:"version"`
	Name    string `json:"name,omitempty"`
	// IDs holds version 1 first. That of a removed version is empty.
	IDs []string `json:"ids"`
	// Current is the version that sandboxes start from.
	Current int `json:"current,omitempty"`
	// Stamp is that of the file that the image was last read from.
	Stamp string `json:"stamp,omitempty"`
}

// ID returns that of a version, or "" if there is none.
func (h History) ID(version int) string {
	if version < 1 || version > len(h.IDs) {
		return ""
	}
	return h.IDs[version-1]
}

// fileName is a name or an ID itself, and for anything else what neither can be.
func fileName(key string) string {
	if CheckName(key) == nil {
		return key
	}
	return "+" + disk.NameFor(key)
}

func (s Store) historyPath(name string) string {
	return filepath.Join(s.Dir, "names", fileName(name)+".json")
}

func readHistory(path string) (History, error) {
	h, err := disk.ReadJSON[History](path, formatVersion)
	h.Name, h.Current = cmp.Or(h.Name, strings.TrimSuffix(filepath.Base(path), ".json")), cmp.Or(h.Current, len(h.IDs))
	return h, err
}

// History returns the versions of a name.
func (s Store) History(name string) (History, error) {
	h, err := readHistory(s.historyPath(name))
	if !errors.Is(err, fs.ErrNotExist) {
		return h, err
	}
	h = History{Name: name}
	if _, ok := oci.Parse(name, ""); ok {
		return h, fmt.Errorf("%w: %s; `jetable image ls` lists them", ErrNotFound, name)
	}
	if err := CheckName(name); err != nil {
		return h, err
	}
	return h, fmt.Errorf("%w: %s; make it with `jetable image build %[2]s`, or write %[2]s:latest for Docker Hub's", ErrNotFound, name)
}

// Histories returns that of every name, in order.
func (s Store) Histories() ([]History, error) {
	entries, _ := os.ReadDir(filepath.Join(s.Dir, "names"))
	var all []History
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		h, err := readHistory(filepath.Join(s.Dir, "names", entry.Name()))
		if err != nil {
			return nil, err
		}
		all = append(all, h)
	}
	slices.SortFunc(all, func(a, b History) int { return cmp.Compare(a.Name, b.Name) })
	return all, nil
}

func (s Store) writeHistory(h History) error {
	h.Version = formatVersion
	return disk.WriteJSON(s.historyPath(h.Name), h)
}

// Name makes image the next version of name. The caller holds the name's Lock.
func (s Store) Name(name string, image Image) error {
	h, err := s.History(name)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	return s.writeHistory(h.with(image))
}

func (h History) with(image Image) History {
	h.IDs = append(h.IDs, image.ID)
	h.Current = len(h.IDs)
	return h
}

// change has edit change a name's history, under its lock.
func (s Store) change(ctx context.Context, name string, edit func(*History) error) (History, error) {
	lock, err := s.Lock(ctx, name)
	if err != nil {
		return History{}, err
	}
	defer lock.Close()
	h, err := s.History(name)
	if errors.Is(err, ErrNotFound) {
		return h, fmt.Errorf("%w: %s; `jetable image ls` lists them", ErrNotFound, name)
	}
	if err == nil {
		err = edit(&h)
	}
	switch {
	case err != nil:
		return h, err
	case len(h.IDs) == 0:
		return h, os.Remove(s.historyPath(name))
	}
	return h, s.writeHistory(h)
}

func (h History) check(version int) error {
	if h.ID(version) == "" {
		return fmt.Errorf("%s has no version %d; `jetable image ls %[1]s` lists them", h.Name, version)
	}
	return nil
}

// Rollback makes a version the current one: for zero, the one before it. It
// returns the version. Later versions stay.
func (s Store) Rollback(ctx context.Context, name string, version int) (int, error) {
	h, err := s.change(ctx, name, func(h *History) error {
		for earlier := h.Current - 1; version == 0; earlier-- {
			if earlier < 1 {
				return fmt.Errorf("%s has no version before %d", name, h.Current)
			}
			if h.ID(earlier) != "" {
				version = earlier
			}
		}
		h.Current = version
		if err := h.check(version); err != nil {
			return err
		}
		_, err := s.ByID(h.ID(version))
		return err
	})
	return h.Current, err
}

// Forget takes a version from a name, or for zero the whole name, and returns
// the IDs that it stood for. Remove then frees their space.
func (s Store) Forget(ctx context.Context, name string, version int) (ids []string, err error) {
	_, err = s.change(ctx, name, func(h *History) error {
		if version == 0 {
			ids, h.IDs = h.IDs, nil
			return nil
		}
		if version == h.Current {
			return fmt.Errorf("version %d of %s is the current one; choose another with `jetable image rollback %[2]s` first", version, name)
		}
		if err := h.check(version); err != nil {
			return err
		}
		ids, h.IDs[version-1] = []string{h.ID(version)}, ""
		return nil
	})
	return ids, err
}
