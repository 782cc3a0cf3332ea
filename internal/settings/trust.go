package settings

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/printable"
)

const trustVersion = 1

// Untrusted is the error for a file that widens the sandbox without the user's consent.
type Untrusted struct {
	File *File
	// Asks holds the settings that widen, as key = "value".
	Asks []string
}

// Summary says what the file asks for.
func (u *Untrusted) Summary() string {
	return u.File.Path + " widens the sandbox:\n  " + strings.Join(u.Asks, "\n  ")
}

func (u *Untrusted) Error() string {
	return fmt.Sprintf("%s\nThis content is not trusted; read it, then run `jetable trust %s`", u.Summary(), printable.Word(u.File.Path))
}

// A consent is the stored trust in one content of one file.
type consent struct {
	Version int    `json:"version"`
	Path    string `json:"path"`
	SHA256  string `json:"sha256"`
}

// consentPath is keyed on the real folder, since relative shares start there,
// and not on the target of a link, which would lend one project's trust to another.
func consentPath(d dirs.Dirs, path string) string {
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(dir, filepath.Base(path))
	}
	sum := sha256.Sum256([]byte(path))
	return filepath.Join(d.State, "trust", hex.EncodeToString(sum[:16])+".json")
}

// Trust lets the file widen sandboxes for as long as it has the content that was read.
func (f *File) Trust(d dirs.Dirs) error {
	return disk.WriteJSON(consentPath(d, f.Path), consent{Version: trustVersion, Path: f.Path, SHA256: f.digest})
}

// Revoke withdraws trust from the file at path, and reports whether it had any.
func Revoke(d dirs.Dirs, path string) (bool, error) {
	err := os.Remove(consentPath(d, path))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (f *File) trusted(d dirs.Dirs) (bool, error) {
	c, err := disk.ReadJSON[consent](consentPath(d, f.Path), trustVersion)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && c.SHA256 == f.digest, err
}
