package share

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

// maxOrphans bounds the descriptors that the guest can have the host keep.
const maxOrphans = 1024

// orphans are deleted files that a program in the guest may still have open.
type orphans struct {
	dir  string // for their private copies
	last uint64
	open map[uint64]*orphan
	// closing bounds the files being closed. Closing frees their space, which the guest need not wait for.
	closing chan struct{}
	// aside counts the further deletions whose space is freed that way, though the guest wants no handle.
	aside int
}

type orphan struct {
	folder *folder
	paths  []string // where it was, and its origin
	file   *os.File
	ino    uint64
	// Until it is private, the file may have other names, such as one in the journal.
	private bool
}

// adopt keeps hold of a regular file that is about to lose its name. It returns 0 if it cannot.
func (o *orphans) adopt(f *folder, at *spot) uint64 {
	if !at.exists() || !at.kind().IsRegular() || len(o.open) >= maxOrphans {
		return 0
	}
	attr, err := f.attr(at)
	if err != nil {
		return 0
	}
	file, err := f.source(at).openFile(unix.O_RDONLY)
	if err != nil {
		return 0
	}
	if o.open == nil {
		o.open, o.closing = map[uint64]*orphan{}, make(chan struct{}, 4)
	}
	o.last++
	o.open[o.last] = &orphan{folder: f, paths: []string{at.path, f.origins.of(at.path)}, file: file, ino: attr.Ino}
	return o.last
}

func (o *orphans) release(handle uint64) {
	if gone, ok := o.open[handle]; ok {
		delete(o.open, handle)
		o.closing <- struct{}{}
		go func() {
			_ = gone.file.Close()
			<-o.closing
		}()
	}
}

// bury comes before a file that nobody has open is deleted, and returns what to call afterwards.
// Where freeing its space is slow, as on a drive that is told of each free block, that is left to release.
func (o *orphans) bury(f *folder, at *spot) func() {
	const slow, after = 250 * time.Microsecond, 64
	if o.aside > 0 {
		o.aside--
		handle := o.adopt(f, at)
		return func() { o.release(handle) }
	}
	began := time.Now()
	return func() {
		if time.Since(began) > slow {
			o.aside = after
		}
	}
}

func (o *orphans) releaseAll() {
	for handle := range o.open {
		o.release(handle)
	}
}

func (o *orphans) perform(req *fsproto.Request, reply *fsproto.Message) error {
	gone, ok := o.open[req.Handle]
	if !ok {
		return unix.ESTALE
	}
	switch req.Op {
	case fsproto.OpRead:
		if !gone.private {
			gone.folder.reportRead(gone.paths...)
		}
		return gone.folder.server.readAt(gone.file, req, reply)
	case fsproto.OpWrite, fsproto.OpSetAttr:
		if err := o.makePrivate(gone); err != nil {
			return err
		}
		if err := gone.modify(req); err != nil {
			return err
		}
	case fsproto.OpStat, fsproto.OpSync:
	default:
		return unix.EINVAL
	}
	st, err := gone.stat()
	reply.Attr = attrOf(&st)
	reply.Attr.Ino, reply.Attr.Nlink = gone.ino, 0
	return err
}

// makePrivate swaps the file for a copy that has no name anywhere.
func (o *orphans) makePrivate(gone *orphan) error {
	if gone.private {
		return nil
	}
	st, err := gone.stat()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(o.dir, 0o700); err != nil {
		return err
	}
	private, err := os.CreateTemp(o.dir, "deleted-*")
	if err != nil {
		return err
	}
	err = os.Remove(private.Name())
	if err == nil {
		err = nofollow.Copy(private, gone.file)
	}
	if err = errors.Join(err, private.Chmod(fileMode(&st).Perm())); err != nil {
		return errors.Join(err, private.Close())
	}
	if st.Size > 0 {
		gone.folder.reportRead(gone.paths...) // the guest can now read it unobserved
	}
	_ = gone.file.Close()
	gone.file, gone.private = private, true
	return gone.setTimes(nanos(st.Atim), nanos(st.Mtim))
}

func (gone *orphan) modify(req *fsproto.Request) error {
	if altersData(req) {
		if err := alterData(gone.file, req); err != nil || req.Op == fsproto.OpWrite {
			return err
		}
	}
	if req.Flags&fsproto.FlagMode != 0 {
		if err := gone.file.Chmod(fs.FileMode(req.Mode).Perm()); err != nil {
			return err
		}
	}
	st, err := gone.stat()
	if err != nil {
		return err
	}
	return gone.setTimes(requestedTimes(req, &st))
}

func (gone *orphan) stat() (st unix.Stat_t, err error) {
	err = unix.Fstat(int(gone.file.Fd()), &st)
	return st, err
}

func (gone *orphan) setTimes(atime, mtime int64) error {
	return unix.Futimes(int(gone.file.Fd()), []unix.Timeval{unix.NsecToTimeval(atime), unix.NsecToTimeval(mtime)})
}
