package secret

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
)

const (
	fileName    = "secrets.json"
	fileVersion = 1

	// commandTimeout leaves time to unlock a password manager.
	commandTimeout = 2 * time.Minute
)

// ErrNotFound means that a secret is neither in a variable nor stored.
var ErrNotFound = errors.New("it is not set")

// A Source is where a stored secret's value is.
type Source string

// The sources.
const (
	InKeychain  Source = "keychain"
	InFile      Source = "file"
	FromCommand Source = "command"
	FromEnv     Source = "variable"
)

// An Entry describes a stored secret, without its value.
type Entry struct {
	Name   string `json:"name"`
	Source Source `json:"source"`
	// From is the command, or the variable.
	From string `json:"from,omitempty"`
}

type record struct {
	Entry
	Value string `json:"value,omitempty"`
}

type file struct {
	Version int               `json:"version"`
	Secrets map[string]record `json:"secrets"`
}

// A Store is the secrets of one configuration folder. Its file lists them all,
// so the keychain is only ever asked for one that it has.
type Store struct {
	path     string
	keychain keychain
}

// Open returns the store in dir. It reads nothing yet.
func Open(dir string) *Store {
	return &Store{path: filepath.Join(dir, fileName), keychain: systemKeychain{service: "jetable:" + dir}}
}

// Path is the store's file.
func (s *Store) Path() string { return s.path }

// Lookup returns the value of the variable name if that is set, and else the stored secret.
func (s *Store) Lookup(name string, getenv func(string) string) (string, error) {
	value, err := getenv(name), error(nil)
	if value == "" {
		value, err = s.fetch(name, getenv)
	}
	if err == nil {
		value, err = clean(value)
	}
	if err != nil {
		return "", fmt.Errorf("cannot use the secret %s: %w", name, err)
	}
	return value, nil
}

func (s *Store) fetch(name string, getenv func(string) string) (string, error) {
	f, err := s.read()
	if err != nil {
		return "", err
	}
	switch r := f.Secrets[name]; r.Source {
	case InFile:
		return r.Value, nil
	case InKeychain:
		return s.keychain.get(name)
	case FromCommand:
		return s.run(r.From)
	case FromEnv:
		if value := getenv(r.From); value != "" {
			return value, nil
		}
		return "", fmt.Errorf("%w; export %s, which it comes from", ErrNotFound, r.From)
	}
	return "", fmt.Errorf("%w; export it, or run `jetable secret set %s`", ErrNotFound, name)
}

// run runs a command outside the project, whose files the guest may have written.
func (s *Store) run(command string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	var out bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = filepath.Dir(s.path), limitWriter{&out}, os.Stderr, time.Second
	// A command may leave a daemon behind that keeps its output open.
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) && out.Len() <= MaxValue {
		return "", fmt.Errorf("its command %q failed: %w", command, cmp.Or(ctx.Err(), err))
	}
	return out.String(), nil
}

type limitWriter struct{ buf *bytes.Buffer }

func (w limitWriter) Write(p []byte) (int, error) {
	if w.buf.Len() > 2*MaxValue {
		return 0, io.ErrShortWrite
	}
	return w.buf.Write(p)
}

// Set stores a value in the keychain, or in the file if there is none, and says which.
func (s *Store) Set(name, value string) (Source, error) {
	if err := CheckName(name); err != nil {
		return "", err
	}
	value, err := clean(value)
	if err != nil {
		return "", fmt.Errorf("cannot store the secret %s: %w", name, err)
	}
	r := record{Entry: Entry{Name: name, Source: InKeychain}}
	err = s.change(func(f file) error {
		if err := s.keychain.set(name, value); errors.Is(err, errNoKeychain) {
			r.Source, r.Value = InFile, value
		} else if err != nil {
			return fmt.Errorf("cannot store the secret %s: %w", name, err)
		}
		f.Secrets[name] = r
		return nil
	})
	return r.Source, err
}

// Link has a secret come from a command or another variable, each time it is needed.
func (s *Store) Link(e Entry) error {
	if err := CheckName(e.Name); err != nil {
		return err
	}
	if e.Source == FromEnv {
		if err := CheckName(e.From); err != nil {
			return err
		}
	} else if e.Source != FromCommand || e.From == "" {
		return fmt.Errorf("cannot store the secret %s: the command is empty", e.Name)
	}
	return s.change(func(f file) error {
		err := s.forget(f, e.Name)
		f.Secrets[e.Name] = record{Entry: e}
		return err
	})
}

// Remove deletes a stored secret.
func (s *Store) Remove(name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	return s.change(func(f file) error {
		if _, ok := f.Secrets[name]; !ok {
			return fmt.Errorf("cannot remove the secret %s: %w; see `jetable secret ls`", name, ErrNotFound)
		}
		return s.forget(f, name)
	})
}

func (s *Store) forget(f file, name string) error {
	if f.Secrets[name].Source == InKeychain {
		if err := s.keychain.remove(name); err != nil {
			return fmt.Errorf("cannot remove the secret %s: %w", name, err)
		}
	}
	delete(f.Secrets, name)
	return nil
}

// List describes the stored secrets, by name.
func (s *Store) List() ([]Entry, error) {
	f, err := s.read()
	entries := []Entry{}
	for _, name := range slices.Sorted(maps.Keys(f.Secrets)) {
		entries = append(entries, f.Secrets[name].Entry)
	}
	return entries, err
}

func (s *Store) read() (file, error) {
	info, err := os.Stat(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return file{Secrets: map[string]record{}}, nil
	} else if err == nil && info.Mode().Perm()&0o077 != 0 {
		return file{}, fmt.Errorf("other users have access to %s; run `chmod 600` on it", s.path)
	}
	f, err := disk.ReadJSON[file](s.path, fileVersion)
	if f.Secrets == nil {
		f.Secrets = map[string]record{}
	}
	return f, err
}

func (s *Store) change(edit func(file) error) error {
	lock, err := disk.Lock(context.Background(), s.path+".lock", nil)
	if err != nil {
		return err
	}
	defer lock.Close()
	f, err := s.read()
	if err != nil {
		return err
	}
	if err := edit(f); err != nil {
		return err
	}
	f.Version = fileVersion
	return disk.WriteJSON(s.path, f)
}
