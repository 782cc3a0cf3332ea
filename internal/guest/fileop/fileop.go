//go:build linux

// Package fileop carries out wire.FileOp.
package fileop

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"github.com/jetable/jetable/internal/guest/answer"
	"github.com/jetable/jetable/internal/guest/people"
	"github.com/jetable/jetable/internal/wire"
)

// A Server holds the watchers that are polled. Its zero value is ready.
type Server struct {
	mu       sync.Mutex
	watchers map[string]*watcher
	made     int
}

// Do does as much of op as needs no stream, and returns the rest.
func (s *Server) Do(op wire.FileOp, who people.Person) (answer.Body, error) {
	path := who.Resolve(op.Path)
	switch op.Verb {
	case wire.FileStat:
		return stat(path)
	case wire.FileList:
		return list(path, op.Depth)
	case wire.FileMakeDir:
		return makeDir(path, who)
	case wire.FileMove:
		return move(path, who.Resolve(op.To), who)
	case wire.FileRemove:
		if path == "/" {
			return nil, wire.Refuse(wire.Invalid, "the root folder cannot be removed")
		}
		return answer.Of(), os.RemoveAll(path)
	case wire.FileRead:
		return read(path, op.Offset)
	case wire.FileWrite:
		return write(path, op, who)
	case wire.FileWatch:
		return follow(path, op)
	case wire.FileCollect:
		return s.collect(path, op)
	case wire.FilePoll, wire.FileUnwatch:
		return s.poll(op.Watcher, op.Verb == wire.FileUnwatch)
	}
	return nil, errors.New("jetable-guest cannot " + strconv.Quote(string(op.Verb)) + " a file; it is older than jetable")
}

func stat(path string) (answer.Body, error) {
	entry, err := newDescriber().describe(path)
	if errors.Is(err, syscall.ENOTDIR) {
		err = &fs.PathError{Path: path, Err: syscall.ENOENT}
	}
	return answer.Of(wire.Item{Entry: entry}), err
}

func list(path string, depth int) (answer.Body, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return nil, cmp.Or(err, wire.Refuse(wire.Invalid, path+" is not a directory"))
	}
	entries, err := os.ReadDir(path)
	return func(a *answer.Answer) error {
		a.Wanted()
		return newDescriber().walk(a, path, entries, depth)
	}, err
}

// walk leaves out what goes away meanwhile, and follows no link.
func (d describer) walk(a *answer.Answer, dir string, entries []fs.DirEntry, depth int) error {
	for _, found := range entries {
		path := filepath.Join(dir, found.Name())
		entry, err := d.describe(path)
		if err != nil {
			continue
		}
		if err := a.Item(wire.Item{Entry: entry}); err != nil {
			return err
		}
		if found.IsDir() && depth > 1 {
			below, _ := os.ReadDir(path)
			if err := d.walk(a, path, below, depth-1); err != nil {
				return err
			}
		}
	}
	return nil
}

func makeDir(path string, who people.Person) (answer.Body, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, wire.Refuse(wire.Exists, path+" exists already")
	}
	if err := makeDirs(path, who); err != nil {
		return nil, err
	}
	return stat(path)
}

// makeDirs gives who the folders that it makes. Another request may be making them too.
func makeDirs(path string, who people.Person) error {
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		return wire.Refuse(wire.Invalid, path+" is not a directory")
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeDirs(filepath.Dir(path), who); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o755); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return give(path, who)
}

func give(path string, who people.Person) error {
	if who.UID == os.Getuid() {
		return nil
	}
	return os.Chown(path, who.UID, who.GID)
}

func move(from, to string, who people.Person) (answer.Body, error) {
	if _, err := os.Lstat(from); err != nil {
		return nil, err
	}
	if err := makeDirs(filepath.Dir(to), who); err != nil {
		return nil, err
	}
	if err := os.Rename(from, to); err != nil {
		return nil, err
	}
	return stat(to)
}
