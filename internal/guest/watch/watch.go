//go:build linux

// Package watch reports the changes in a folder.
package watch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire"
)

const interests = unix.IN_CREATE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_DELETE | unix.IN_MOVE |
	unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_ONLYDIR

// A Watcher leaves changes with the kernel, which limits them, until they are asked for.
type Watcher struct {
	root      string
	recursive bool
	file      *os.File
	folders   map[int32]string // relative to root
	found     []wire.Change
}

// New watches root, which must be a folder.
func New(root string, recursive bool) (*Watcher, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, os.NewSyscallError("cannot watch another folder", err)
	}
	w := &Watcher{root: root, recursive: recursive, file: os.NewFile(uintptr(fd), "inotify"), folders: map[int32]string{}}
	if err := w.add(fd, ".", false); err != nil {
		_ = w.Close()
		return nil, err
	}
	return w, nil
}

// add watches a folder. What is in one that is new may have come before the watch, and is reported.
func (w *Watcher) add(fd int, name string, isNew bool) error {
	path := filepath.Join(w.root, name)
	id, err := unix.InotifyAddWatch(fd, path, interests)
	if errors.Is(err, unix.ENOSPC) {
		return wire.Refuse(wire.Exhausted, "too many folders are watched; watch a smaller tree, or raise fs.inotify.max_user_watches")
	}
	if err != nil && name == "." {
		return &fs.PathError{Op: "watch", Path: path, Err: err}
	}
	if err != nil { // it has gone again
		return nil
	}
	w.folders[int32(id)] = name
	if !w.recursive {
		return nil
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		child := filepath.Join(name, entry.Name())
		if isNew {
			w.found = append(w.found, wire.Change{Name: child, Kind: wire.Created})
		}
		if !entry.IsDir() {
			continue
		}
		if err := w.add(fd, child, isNew); err != nil {
			return err
		}
	}
	return nil
}

// Overflow returns the error for changes that were lost.
func Overflow() error {
	return wire.Refuse(wire.Exhausted, "changes came faster than they were read, and some are lost")
}

// Changes waits for a change, and returns all since the last call.
func (w *Watcher) Changes() (changes []wire.Change, err error) {
	raw, err := w.file.SyscallConn()
	if err != nil {
		return nil, err
	}
	const enough = 20000
	buffer := make([]byte, 16<<10)
	closed := raw.Read(func(fd uintptr) bool {
		for err == nil && len(w.found) < enough {
			n, _ := unix.Read(int(fd), buffer)
			if n <= 0 {
				break
			}
			err = w.digest(int(fd), buffer[:n])
		}
		changes, w.found = w.found, nil
		return err != nil || len(changes) > 0
	})
	return changes, errors.Join(err, closed)
}

func (w *Watcher) digest(fd int, events []byte) error {
	for len(events) >= unix.SizeofInotifyEvent {
		id, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
		name := string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"))
		events = events[end:]
		if mask&unix.IN_Q_OVERFLOW != 0 {
			return Overflow()
		}
		if err := w.note(fd, id, mask, name); err != nil {
			return err
		}
	}
	return nil
}

func (w *Watcher) note(fd int, id int32, mask uint32, name string) error {
	folder, known := w.folders[id]
	if mask&unix.IN_IGNORED != 0 {
		delete(w.folders, id)
	}
	kind := kindOf(mask)
	if !known || kind == "" || name == "" && folder != "." { // which its parent reports
		return nil
	}
	name = filepath.Join(folder, name)
	w.found = append(w.found, wire.Change{Name: name, Kind: kind})
	switch {
	case !w.recursive || mask&unix.IN_ISDIR == 0:
	case kind == wire.Created:
		return w.add(fd, name, mask&unix.IN_CREATE != 0)
	case mask&unix.IN_MOVED_FROM != 0:
		for id, folder := range w.folders {
			if strings.HasPrefix(folder+"/", name+"/") {
				_, _ = unix.InotifyRmWatch(fd, uint32(id))
				delete(w.folders, id)
			}
		}
	}
	return nil
}

func kindOf(mask uint32) wire.ChangeKind {
	switch {
	case mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0:
		return wire.Created
	case mask&unix.IN_MODIFY != 0:
		return wire.Written
	case mask&(unix.IN_DELETE|unix.IN_DELETE_SELF) != 0:
		return wire.Removed
	case mask&(unix.IN_MOVED_FROM|unix.IN_MOVE_SELF) != 0:
		return wire.Renamed
	case mask&unix.IN_ATTRIB != 0:
		return wire.ModeChanged
	}
	return ""
}

// Close also ends a call of Changes that waits.
func (w *Watcher) Close() error { return w.file.Close() }
