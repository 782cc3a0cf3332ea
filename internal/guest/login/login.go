//go:build linux

// Package login keeps an agent's login in the folder that the host has given for it.
//
// The agent finds a symbolic link where it expects its login. A program that
// saves by renaming replaces the link with a private file, with which a sign-in
// would be lost. So that file is moved to the link's target, and the link is put back.
package login

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// A Watcher looks after some links. The zero Watcher has none.
type Watcher struct {
	mu      sync.Mutex
	links   map[string]string // targets, by the link's path
	watches []*os.File
}

// Keep starts to look after the link at path.
func (w *Watcher) Keep(path, target string) error {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return os.NewSyscallError("inotify_init", err)
	}
	events := os.NewFile(uintptr(fd), "inotify")
	if _, err := unix.InotifyAddWatch(fd, filepath.Dir(path), unix.IN_MOVED_TO|unix.IN_CLOSE_WRITE|unix.IN_DELETE); err != nil {
		return errors.Join(&os.PathError{Op: "watch", Path: path, Err: err}, events.Close())
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.links == nil {
		w.links = map[string]string{}
	}
	w.links[path] = target
	w.watches = append(w.watches, events)
	go w.watch(events, path)
	return nil
}

// Close leaves the links to themselves.
func (w *Watcher) Close() (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, events := range w.watches {
		err = errors.Join(err, events.Close())
	}
	w.links, w.watches = nil, nil
	return err
}

func (w *Watcher) watch(events *os.File, path string) {
	name := []byte(filepath.Base(path) + "\x00")
	buffer := make([]byte, 16<<10)
	for {
		n, err := events.Read(buffer)
		if err != nil {
			return
		}
		if bytes.Contains(buffer[:n], name) {
			_ = w.Flush() // the last Flush reports what still fails then
		}
	}
}

// Flush mends every link now. Call it before the machine ends.
func (w *Watcher) Flush() (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for path, target := range w.links {
		err = errors.Join(err, mend(path, target))
	}
	return err
}

func mend(path, target string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return signOut(path, target)
	}
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := replace(target, data); err != nil {
		return err
	}
	// If the agent has saved again meanwhile, the next event takes that.
	if now, err := os.Lstat(path); err != nil || !os.SameFile(info, now) || now.Size() != int64(len(data)) {
		return nil
	}
	link := filepath.Join(filepath.Dir(path), ".jetable-link")
	_ = os.Remove(link)
	if err := os.Symlink(target, link); err != nil {
		return err
	}
	return os.Rename(link, path)
}

// signOut follows an agent that deleted its login. The link comes back last, since a new login may go through it at once.
func signOut(path, target string) error {
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return nil // the folder is gone
	}
	if err := os.Remove(target); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_ = os.Symlink(target, path) // unless a new login is being written
	return nil
}

// replace writes a file so that no other sandbox reads half of it.
func replace(path string, data []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".saving-*")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}
