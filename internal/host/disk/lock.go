package disk

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// ErrLocked means that another process holds the lock.
var ErrLocked = errors.New("in use by another jetable")

// TryLock locks the file at path, making it if need be, or returns ErrLocked.
// The lock lasts until the file is closed or the process dies.
func TryLock(path string) (*os.File, error) {
	return lock(path, syscall.LOCK_EX|syscall.LOCK_NB)
}

// LockShared waits for a lock that others may share, and that keeps TryLock out.
func LockShared(path string) (*os.File, error) { return lock(path, syscall.LOCK_SH) }

// Lock is TryLock that waits. It calls waiting, if that is not nil, before it does.
// It polls, since a wait in the kernel would keep its thread after ctx has ended.
func Lock(ctx context.Context, path string, waiting func()) (*os.File, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 20*time.Millisecond) {
		if f, err := TryLock(path); !errors.Is(err, ErrLocked) {
			return f, err
		}
		if waiting != nil {
			waiting()
			waiting = nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// Locked reports whether a process has the lock on the file at path.
func Locked(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	return errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// StillNamed returns fs.ErrNotExist if a lock's file was removed or replaced after it was opened. Such a lock excludes nobody.
func StillNamed(lock *os.File) error {
	held, err := lock.Stat()
	if err != nil {
		return err
	}
	named, err := os.Stat(lock.Name())
	if err == nil && !os.SameFile(held, named) {
		return fs.ErrNotExist
	}
	return err
}

func lock(path string, how int) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		if err = syscall.Flock(int(f.Fd()), how); !errors.Is(err, syscall.EINTR) {
			break
		}
	}
	if err == nil {
		return f, nil
	}
	_ = f.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, ErrLocked
	}
	return nil, &os.PathError{Op: "lock", Path: path, Err: err}
}
