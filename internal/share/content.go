package share

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

const wholeFile = math.MaxInt64

func (f *folder) read(at *spot, req *fsproto.Request, reply *fsproto.Message) error {
	file, err := f.source(at).openFile(unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	if origin := f.origins.of(at.path); !at.entry.Scratch && !f.keepsInGuest(at.path) {
		f.reportRead(at.path, origin)
	} else if origin != at.path {
		f.reportRead(origin)
	}
	return f.server.readAt(file, req, reply)
}

func (s *Server) readAt(file *os.File, req *fsproto.Request, reply *fsproto.Message) error {
	size := int(min(req.Size, fsproto.MaxData))
	s.data = slices.Grow(s.data[:0], size)[:size]
	n, err := file.ReadAt(s.data, req.Offset)
	reply.Data = s.data[:n]
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// modify carries out OpWrite and OpSetAttr.
func (f *folder) modify(at *spot, req *fsproto.Request, reply *fsproto.Message) error {
	if altersData(req) && !at.kind().IsRegular() {
		return unix.EINVAL
	}
	if req.Flags&fsproto.FlagPatient != 0 && altersData(req) && f.savesAside(at) {
		return fsproto.EAGAIN
	}
	f.compare(at, 0) // this change must not cover up one of the host's
	others := f.otherNames(at, req.To)
	defer f.toldAll(others)
	var err error
	if f.isLive(at) {
		err = f.modifyLive(at, others, req)
	} else {
		err = f.modifyHeld(at, req)
	}
	if req.Flags&fsproto.FlagMtime != 0 {
		delete(f.touched, at.path)
	}
	if reply.Attr = f.told(at); req.Op == fsproto.OpWrite {
		reply.Flags = f.room(at)
	}
	return err
}

// savesAside reports whether a large file has first to be saved for undo, which other requests need not wait for.
func (f *folder) savesAside(at *spot) bool {
	s := f.server
	return at.host.Size > journal.Large && f.record != nil && f.isLive(at) && f.record.SaveAside(at.path, func() {
		s.watcher.tell(func() { s.out.send(&fsproto.Message{Kind: fsproto.Ready}) })
	})
}

func altersData(req *fsproto.Request) bool {
	return req.Op == fsproto.OpWrite || req.Flags&fsproto.FlagSize != 0
}

func appends(req *fsproto.Request) bool {
	return req.Op == fsproto.OpWrite && req.Flags&fsproto.FlagAppend != 0
}

// kept is how much of the old content a change leaves room for.
func kept(req *fsproto.Request) int64 {
	if req.Op == fsproto.OpSetAttr && req.Flags&fsproto.FlagSize != 0 {
		return req.Size
	}
	return wholeFile
}

// otherNames finds those of the names that are live links to the file at a spot.
func (f *folder) otherNames(at *spot, names string) (others []*spot) {
	const most = 64
	if !at.onHost || at.host.Nlink < 2 || at.hostKind() == fs.ModeDir {
		return nil
	}
	paths := strings.SplitN(names, "\x00", most+1)
	for _, path := range paths[:len(paths)-1] {
		other, err := f.find(path)
		if err != nil {
			continue
		}
		if f.isLive(other) && sameFile(&other.host, &at.host) && !sameName(other, at) &&
			!slices.ContainsFunc(others, func(seen *spot) bool { return sameName(other, seen) }) {
			others = append(others, other)
		} else {
			other.close()
		}
	}
	return others
}

// toldAll is told for the results of otherNames, and closes them.
func (f *folder) toldAll(others []*spot) {
	for _, other := range others {
		f.told(other)
		other.close()
	}
}

// sameName reports whether two spots may be one directory entry, as they are
// under different spellings where the host folds case or accents.
func sameName(a, b *spot) bool {
	var dirA, dirB unix.Stat_t
	if unix.Fstat(a.dir, &dirA) != nil || unix.Fstat(b.dir, &dirB) != nil {
		return true
	}
	foreign := func(r rune) bool { return r > 127 }
	return sameFile(&dirA, &dirB) && (strings.EqualFold(a.name, b.name) || strings.ContainsFunc(a.name+b.name, foreign))
}

func (f *folder) modifyLive(at *spot, others []*spot, req *fsproto.Request) error {
	// Links that the guest cannot account for may be outside the folder, or held.
	if at.hostKind() != fs.ModeDir && int(at.host.Nlink) > 1+len(others) {
		if err := f.separate(at, others, kept(req)); err != nil {
			return err
		}
	}
	modify := func() error { return at.modify(req) }
	switch {
	case req.Op == fsproto.OpWrite:
		return f.journal.Edit(at.path, journal.Edit{Offset: req.Offset, Data: req.Data, Append: appends(req)}, modify)
	case altersData(req):
		return f.journal.Edit(at.path, journal.Edit{Offset: req.Size, Resize: true}, modify)
	}
	return f.journal.SetAttr(at.path, modify)
}

// separate gives a file's names a copy of their own.
func (f *folder) separate(at *spot, others []*spot, limit int64) error {
	if err := f.install(at, func(temp place) error { return at.copyTo(temp, limit) }); err != nil {
		return err
	}
	for _, other := range others {
		if err := f.install(other, at.linkTo); err != nil {
			return err
		}
	}
	return nil
}

// install has write make a file beside a spot on the host, and moves it there in one step.
func (f *folder) install(at *spot, write func(temp place) error) error {
	dir, _ := fsproto.Split(at.path)
	temp := place{at.dir, ".jetable-" + rand.Text()[:12]}
	path := fsproto.Join(dir, temp.name)
	if err := f.journal.Create(path, func() error { return write(temp) }); err != nil {
		return err
	}
	err := f.journal.Rename(path, at.path, func() error { return temp.renameTo(at.place) })
	if err != nil {
		_ = f.journal.Remove(path, func() error { return temp.remove(false) })
	}
	return err
}

func (f *folder) modifyHeld(at *spot, req *fsproto.Request) error {
	if err := f.hold(at, kept(req)); err != nil {
		return err
	}
	f.noteChange(at.path)
	st, _ := f.source(at).stat()
	f.store.Touch(at.path, st.Nlink > 1 && at.kind().IsRegular())
	if err := f.source(at).modify(req); err != nil {
		return err
	}
	return f.project(at)
}

// hold copies the host's file at a spot into the store, unless the store has it.
func (f *folder) hold(at *spot, limit int64) error {
	if at.isHeld {
		return nil
	}
	entry, err := f.copyToStore(at, limit)
	if err != nil {
		return err
	}
	if err := f.store.Commit(f.holding(at, entry)); err != nil {
		return err
	}
	return f.look(at)
}

func (f *folder) copyToStore(at *spot, limit int64) (held.Entry, error) {
	attr, err := f.attr(at)
	if err != nil {
		return held.Entry{}, err
	}
	if at.kind()&fs.ModeDevice != 0 {
		return held.Entry{}, unix.EPERM
	}
	data, err := f.store.NewData(func(path string) error { return f.source(at).copyTo(ownPlace(path), limit) })
	return held.Entry{Data: data, Type: at.kind(), Ino: attr.Ino, Scratch: isChannel(at.kind())}, err
}

// isChannel reports whether a type is a pipe or socket, which only one kernel can use.
func isChannel(kind fs.FileMode) bool { return kind&(fs.ModeNamedPipe|fs.ModeSocket) != 0 }

// modify applies OpWrite or OpSetAttr to the file at a place.
func (p place) modify(req *fsproto.Request) error {
	if altersData(req) {
		flags := unix.O_WRONLY
		if appends(req) {
			flags |= unix.O_APPEND // since the host may be appending too
		}
		file, err := p.openFile(flags)
		if err != nil {
			return err
		}
		if err := errors.Join(alterData(file, req), file.Close()); err != nil {
			return err
		}
	}
	if req.Op == fsproto.OpWrite || req.Flags&(fsproto.FlagMode|fsproto.FlagAtime|fsproto.FlagMtime) == 0 {
		return nil
	}
	st, err := p.stat()
	if err != nil {
		return err
	}
	if req.Flags&fsproto.FlagMode != 0 {
		if err := p.chmod(permitted(req.Mode) | folderBits(&st)); err != nil {
			return err
		}
	}
	if req.Flags&(fsproto.FlagAtime|fsproto.FlagMtime) == 0 {
		return nil
	}
	return p.setTimes(requestedTimes(req, &st))
}

func requestedTimes(req *fsproto.Request, st *unix.Stat_t) (atime, mtime int64) {
	pick := func(flag uint16, requested, old int64) int64 {
		switch {
		case req.Flags&flag == 0:
			return old
		case requested == fsproto.Now:
			return fileClock()
		}
		return requested
	}
	return pick(fsproto.FlagAtime, req.Atime, nanos(st.Atim)), pick(fsproto.FlagMtime, req.Mtime, nanos(st.Mtim))
}

func alterData(file *os.File, req *fsproto.Request) error {
	var st unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &st); err != nil {
		return err
	}
	// The kernel would leave these bits for a host user who is root.
	if st.Mode&(unix.S_ISUID|unix.S_ISGID) != 0 {
		if err := file.Chmod(fileMode(&st).Perm()); err != nil {
			return err
		}
	}
	if req.Op == fsproto.OpSetAttr {
		return file.Truncate(req.Size)
	}
	if !appends(req) {
		_, err := file.WriteAt(req.Data, req.Offset)
		return err
	}
	_, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		_, err = file.Write(req.Data)
	}
	return err
}

// permitted returns the part of a mode that the guest may set: never a program
// that runs with the host user's rights. The guest keeps the other bits for itself.
func permitted(mode uint32) uint32 { return mode & 0o777 }

// folderBits are those that the user gave a folder, which the guest cannot take from it.
func folderBits(st *unix.Stat_t) uint32 {
	if !fileMode(st).IsDir() {
		return 0
	}
	return uint32(st.Mode) & (unix.S_ISGID | unix.S_ISVTX)
}
