// Package disk writes and locks jetable's own files so that a crash, or a
// second jetable, never finds one half made.
package disk

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/jetable/jetable/internal/host/nofollow"
)

// WriteFile replaces the file at path in one step, and makes its folder if need be.
// It does not sync: the result survives a killed process, not a power cut.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(dir, "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Chmod(mode), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// WriteJSON stores value, which has a "version" field, for ReadJSON.
func WriteJSON[T any](path string, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return WriteFile(path, append(data, '\n'), 0o600)
}

// WriteDurably is WriteJSON whose result survives a power cut.
func WriteDurably[T any](path string, value T) error {
	draft := path + ".new"
	if err := WriteJSON(draft, value); err != nil {
		return err
	}
	if err := Sync(draft); err != nil {
		return err
	}
	return errors.Join(os.Rename(draft, path), Sync(filepath.Dir(path)))
}

// Free returns how many bytes can still be written in a folder. It is large if that cannot be told.
func Free(dir string) int64 {
	folder, err := nofollow.Open(dir)
	if err != nil {
		return math.MaxInt64
	}
	defer folder.Close()
	return folder.Free()
}

// ErrUnwritten means that a file has its name and not its content.
var ErrUnwritten = errors.New("it is empty, as after a power cut")

// ReadJSON reads a stored value, and refuses one whose "version" is above newest.
func ReadJSON[T any](path string, newest int) (T, error) {
	var value T
	data, err := os.ReadFile(path)
	if err != nil {
		return value, err
	}
	if len(data) == 0 || data[0] == 0 {
		return value, fmt.Errorf("%s is damaged: %w", path, ErrUnwritten)
	}
	var header struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return value, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if header.Version > newest {
		return value, fmt.Errorf("%s has format %d, and this jetable reads up to %d; upgrade jetable", path, header.Version, newest)
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return value, nil
}
