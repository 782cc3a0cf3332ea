//go:build linux

package sharefs

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// The host keeps guest-only files apart from the user's, which is all that the
// rule promises. For speed, one that the host marks gets a folder of the guest's disk
// mounted on it as soon as it is made. The mount can only follow the reply to
// mkdir, so until then other lookups of the folder are postponed.

type mounter struct {
	thread uint32
	jobs   chan func()
	signal int // an eventfd, readable when finished has nodes

	mu       sync.Mutex
	finished []*node
}

func startMounter() (*mounter, error) {
	signal, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, err
	}
	m := &mounter{jobs: make(chan func(), 256), signal: signal}
	m.thread = startThread(func() {
		for job := range m.jobs {
			job()
		}
	})
	return m, nil
}

func (m *mounter) finish(n *node) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.finished = append(m.finished, n)
	_, _ = unix.Write(m.signal, binary.NativeEndian.AppendUint64(nil, 1))
}

// mountGuestOnly starts the mount. If it fails, the host goes on keeping the files.
func (s *server) mountGuestOnly(n *node) {
	path, _ := n.path()
	if n.folder.path == "" || s.dirs.GuestOnly == "" {
		return
	}
	target, owner, perm := filepath.Join(n.folder.path, path), s.owner, os.FileMode(n.attr.Mode).Perm()
	// A postponed lookup may hold a lock that the mount needs.
	limit := time.AfterFunc(5*time.Second, func() { s.mounter.finish(n) })
	select {
	case s.mounter.jobs <- func() {
		_ = mountDisk(s.dirs.GuestOnly, target, owner, perm)
		if limit.Stop() {
			s.mounter.finish(n)
		}
	}:
		n.mounting = true
	default:
		limit.Stop()
	}
}

func (s *server) finishMounts() {
	s.mounter.mu.Lock()
	_, _ = unix.Read(s.mounter.signal, make([]byte, 8))
	for _, n := range s.mounter.finished {
		n.mounting = false
	}
	s.mounter.finished = nil
	s.mounter.mu.Unlock()
	s.retry = true
}

// mountDisk mounts a new folder beneath store at target, and notes that for remountGuestOnly.
func mountDisk(store, target string, owner fuse.Owner, perm os.FileMode) error {
	if err := os.MkdirAll(store, 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(store, "")
	if err != nil {
		return err
	}
	data := filepath.Join(dir, "data")
	if err := errors.Join(
		os.Mkdir(data, perm), os.Chmod(data, perm), os.Chown(data, int(owner.Uid), int(owner.Gid)),
		os.Symlink(target, filepath.Join(dir, "target")),
	); err != nil {
		return err
	}
	return unix.Mount(data, target, "", unix.MS_BIND, "")
}

// remountGuestOnly brings back the guest-only folders of a sandbox that was
// stopped and started again, and those that a project's setup left in its image.
func remountGuestOnly(store string) {
	dirs, _ := os.ReadDir(store)
	for _, dir := range dirs {
		data := filepath.Join(store, dir.Name(), "data")
		target, err := os.Readlink(filepath.Join(store, dir.Name(), "target"))
		if err != nil {
			continue
		}
		content, _ := os.ReadDir(data)
		if len(content) > 0 {
			_ = os.Mkdir(target, 0o755) // if that is new, it gets an empty folder, which data then covers
		}
		var there, here unix.Stat_t
		if unix.Stat(target, &there) == nil && unix.Stat(data, &here) == nil && (len(content) > 0 || there.Dev != here.Dev) {
			_ = unix.Mount(data, target, "", unix.MS_BIND, "")
		}
	}
}
