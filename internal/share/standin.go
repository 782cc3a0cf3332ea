package share

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/gitfile"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

// A standIn is a file of ours that the guest sees where the host has a hidden
// one, or none. It is never written: a change to it is held, with it as the base.
type standIn struct {
	kind    fs.FileMode
	tracked gitfile.Entry   // what it shows, unless it is a lock or a folder above tracked files
	names   map[string]bool // of those in it, if it is a folder
	file    string          // where it is stored, once it is
	size    int64
	lasted  bool // it is a guest-only file of an earlier sandbox
	failed  bool // it cannot be made, so the path stays hidden
}

// standIns is what a Server has for the sake of git. All of it is made again after a start.
type standIns struct {
	dir       string
	last      int
	used      int64                // bytes, on disk and in memory
	checkouts map[string]*checkout // by the guest's path of their git directory
	lock      *standIn
	// busy is set while git's files are looked for, so that those need none in turn.
	busy bool
}

// maxStandIns bounds standIns.used, since the guest can write an index.
const maxStandIns = 256 << 20

// store makes the file of a stand-in.
func (all *standIns) store(s *standIn, data []byte, perm uint32) error {
	if all.used+int64(len(data)) > maxStandIns {
		return errors.New("there is no room for more")
	}
	if err := os.MkdirAll(all.dir, 0o700); err != nil {
		return err
	}
	all.last++
	file := filepath.Join(all.dir, strconv.Itoa(all.last))
	if err := ownPlace(file).make(blueprint{kind: s.kind, perm: perm, target: string(data), content: bytes.NewReader(data)}); err != nil {
		return err
	}
	s.file, s.size = file, int64(len(data))
	if all.used += s.size; s.isAsIndexed() {
		return ownPlace(file).setTimes(s.tracked.Mtime, s.tracked.Mtime)
	}
	return nil
}

// discard deletes the file of a stand-in, which may be nil.
func (all *standIns) discard(s *standIn) {
	if s != nil && s.file != "" {
		_ = os.Remove(s.file)
		all.used -= s.size
	}
}

func (s *standIn) isAsIndexed() bool {
	return s.kind != fs.ModeDir && s.tracked.Mtime != 0 && int64(s.tracked.Size) == s.size
}

// disguise gives a stand-in the attributes that the index has, so that git need not read it.
func (s *standIn) disguise(attr *fsproto.Attr) {
	if s.isAsIndexed() {
		// Git compares 32 bits. The others keep it apart from a file that has that inode by now.
		attr.Ino, attr.Ctime = 1<<62|uint64(s.tracked.Ino), s.tracked.Ctime
	}
}

// version returns the stand-in as history knows files, or none if it cannot be read.
func (s *standIn) version() journal.Version {
	v, _ := held.Change{Data: s.file}.Version()
	return v
}
