// Package login keeps the subscription login that all projects share.
//
// A guest gets a copy, and nothing that it writes comes back. The login changes in
// two ways only: by a sign-in, in a sandbox that has no project, and by the
// provider's own answer to a refresh that the host has worded.
package login

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/textfile"
)

const maxSize = 1 << 20

// Shared is one agent's login.
type Shared struct {
	Path string `json:"path"`
	// Refresh lists the provider's endpoints that renew it, as HOST/PATH.
	Refresh []string `json:"refresh,omitempty"`
}

// Read returns a file that a sign-in has left. A guest wrote it, so it may be no link.
func Read(path string) ([]byte, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return textfile.ReadOpen(f, maxSize)
}

// Exists reports whether someone has signed in.
func (s Shared) Exists() bool {
	data, _ := Read(s.Path)
	return len(data) > len("{}\n")
}

// Tokens returns each text in the login, among which are its tokens.
func (s Shared) Tokens() (texts []string) {
	data, _ := Read(s.Path)
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
		token, err := decoder.Token()
		if err != nil {
			return texts
		} else if text, ok := token.(string); ok {
			texts = append(texts, text)
		}
	}
}

// Lend puts a copy in dir, which is one guest's own. If nobody has signed in, dir keeps what it has.
func (s Shared) Lend(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	data, err := Read(s.Path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ELOOP) {
		return nil
	} else if err != nil {
		return err
	}
	path := filepath.Join(dir, filepath.Base(s.Path))
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return disk.WriteFile(path, data, 0o600)
}
