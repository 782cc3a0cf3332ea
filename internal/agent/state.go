package agent

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/textfile"
	"github.com/jetable/jetable/internal/wire"
)

// A Folder of the host outlives sandboxes. It is no part of the project, and has no rules or undo.
type Folder struct {
	Host, Guest string
	// Login is set for the folder of the login.
	Login bool
	// Exclusive is set where only one sandbox at a time may have the folder.
	Exclusive bool
}

// folders makes the agent's login folder, and its conversation folders for one project, unless that is empty.
func (d *Definition) folders(in dirs.Dirs, project string) ([]Folder, error) {
	var folders []Folder
	if d.Login != "" {
		folders = append(folders, Folder{Host: filepath.Dir(d.SharedLogin(in).Path), Guest: loginFolder, Login: true})
	}
	sum := sha256.Sum256([]byte(project))
	root := filepath.Join(in.State, "conversations", fmt.Sprintf("%.40s-%x", filepath.Base(project), sum[:6]), d.Name)
	for _, kept := range d.Conversations {
		if name := strings.TrimLeft(strings.ReplaceAll(path.Clean(kept), "/", "-"), "."); project != "" {
			folders = append(folders, Folder{Host: filepath.Join(root, name), Guest: guestPath(kept), Exclusive: d.Exclusive})
		}
	}
	for _, folder := range folders {
		if err := os.MkdirAll(folder.Host, 0o700); err != nil {
			return nil, err
		}
	}
	return folders, nil
}

// take puts those of the user's files that belong in the folder there, such as the project's memory, and returns the others.
func (f Folder) take(files []wire.File) (others []wire.File, err error) {
	for _, file := range files {
		if name, inside := hostpath.Under(f.Guest, file.Path); !inside || f.Login {
			others = append(others, file)
		} else if failed := f.update(name, string(file.Data)); failed != nil {
			err = errors.Join(err, failed)
		}
	}
	return others, err
}

// update gives the guests what the user's file has gained since they last got it. What they have written stays.
func (f Folder) update(name, now string) error {
	record := filepath.Join(f.Host+".brought", disk.NameFor(name))
	before, err := os.ReadFile(record)
	if err == nil && string(before) == now {
		return nil
	}
	root, err := os.OpenRoot(f.Host) // guests have written here
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	merged := now
	if file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
		theirs, err := textfile.ReadOpen(file, maxFileSize)
		if _ = file.Close(); err != nil {
			return err
		}
		known := slices.Concat(strings.Split(string(before), "\n"), strings.Split(now, "\n"))
		for line := range strings.Lines(string(theirs)) {
			if !slices.Contains(known, strings.TrimSuffix(line, "\n")) {
				merged = strings.TrimSuffix(merged, "\n") + "\n" + line
			}
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	draft := fmt.Sprint(name, ".", os.Getpid())
	_ = root.Remove(draft)
	if err := errors.Join(root.WriteFile(draft, []byte(merged), 0o600), root.Rename(draft, name)); err != nil {
		return err
	}
	return disk.WriteFile(record, []byte(now), 0o600)
}
