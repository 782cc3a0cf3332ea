//go:build linux

package fileop

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/guest/answer"
	"github.com/jetable/jetable/internal/guest/people"
	"github.com/jetable/jetable/internal/wire"
)

// write changes nothing until all the content has come, so an upload that breaks off leaves what was there.
// It then writes in place, so that links, watchers and programs that have the file open see it.
func write(path string, op wire.FileOp, who people.Person) (answer.Body, error) {
	if info, err := os.Stat(path); err == nil { // a mistake is told before the content is sent
		if err := checkRegular(path, info); err != nil {
			return nil, err
		}
	}
	return func(a *answer.Answer) error {
		var content spool
		defer content.close()
		if err := content.receive(a.Input()); err != nil {
			return err
		}
		if err := replace(path, op, who, &content); err != nil {
			return err
		}
		entry, err := newDescriber().describe(path)
		if err != nil {
			return err
		}
		return a.Item(wire.Item{Entry: entry})
	}, nil
}

func replace(path string, op wire.FileOp, who people.Person, content *spool) error {
	if err := makeDirs(filepath.Dir(path), who); err != nil {
		return err
	}
	if err := content.checkFits(path); err != nil {
		return err
	}
	f, info, err := openRegular(path, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return err
	}
	if err = prepare(f, info, op, who); err == nil {
		err = content.moveTo(f)
	}
	return cmp.Or(err, f.Close())
}

// prepare empties the file last, so that a refusal leaves its content.
func prepare(f *os.File, info fs.FileInfo, op wire.FileOp, who people.Person) error {
	if info.Sys().(*syscall.Stat_t).Uid != uint32(who.UID) {
		_ = f.Chown(who.UID, who.GID) // not every file system has owners
	}
	if err := setMetadata(f.Name(), op.Metadata); err != nil {
		return err
	}
	if op.Mode != 0 {
		if err := f.Chmod(fs.FileMode(op.Mode).Perm()); err != nil {
			return err
		}
	}
	if info.Size() == 0 {
		return nil
	}
	return f.Truncate(0)
}

// A spool holds content: its first chunk in memory, and the rest in a file with no name.
type spool struct {
	head bytes.Buffer
	rest *os.File
	size int64
}

const (
	chunk = 1 << 20
	// spoolDir is on the disk, and is no folder that a client would watch.
	spoolDir = "/var/lib/jetable"
)

// receive reads to the end even after a failure, since the host reads the answer only then.
func (s *spool) receive(frames io.Reader) (failure error) {
	for {
		_, data, err := wire.ReadFrame(frames, wire.MaxFrame)
		if err != nil || len(data) == 0 {
			return cmp.Or(failure, err)
		}
		if failure == nil {
			failure = s.add(data)
		}
	}
}

func (s *spool) add(data []byte) (err error) {
	if s.size += int64(len(data)); s.size <= chunk {
		s.head.Write(data)
		return nil
	}
	if s.rest == nil {
		if s.rest, err = os.CreateTemp(spoolDir, ".upload-"); err != nil { // as behind a wall that gives no root
			s.rest, err = os.CreateTemp("", ".upload-")
		}
		if err != nil {
			return err
		}
		_ = os.Remove(s.rest.Name())
	}
	_, err = s.rest.Write(data)
	return err
}

// checkFits refuses content that would run out of room after the old had gone.
func (s *spool) checkFits(path string) error {
	var target, held unix.Stat_t
	var system unix.Statfs_t
	at := path
	if unix.Stat(path, &target) != nil {
		at = filepath.Dir(path)
		_ = unix.Stat(at, &target)
		target.Blocks = 0
	}
	if unix.Statfs(at, &system) != nil || system.Blocks == 0 { // it does not say
		return nil
	}
	needed := s.size
	if s.rest != nil && unix.Fstat(int(s.rest.Fd()), &held) == nil && held.Dev == target.Dev {
		needed = min(needed, 2*chunk) // moveTo frees the rest as it goes
	}
	if needed > int64(system.Bfree)*system.Bsize+target.Blocks*512 {
		return &fs.PathError{Op: "write", Path: path, Err: syscall.ENOSPC}
	}
	return nil
}

func (s *spool) moveTo(f *os.File) error {
	if _, err := s.head.WriteTo(f); err != nil || s.rest == nil {
		return err
	}
	_, err := s.rest.Seek(0, io.SeekStart)
	for at := int64(0); err == nil; at += chunk {
		_, err = io.CopyN(f, s.rest, chunk)
		_ = unix.Fallocate(int(s.rest.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, at, chunk) // not every file system has holes
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (s *spool) close() {
	if s.rest != nil {
		_ = s.rest.Close()
	}
}
