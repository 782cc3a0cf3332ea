//go:build linux

package sharefs

import (
	"runtime"
	"sync/atomic"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire/fsproto"
)

// FUSE has no way to raise an inotify event. So one thread acts out each of the
// host's changes through the mount, the kernel raises the events of that, and
// the server, which knows the thread, plays along without troubling the host.

type eventKind int

const (
	created eventKind = iota
	modified
	attributesChanged
	deleted
)

type event struct {
	kind   eventKind
	parent uint64
	name   string
	path   string
	mode   uint32 // the file's type
}

type replayer struct {
	thread  uint32
	queue   chan *event
	current atomic.Pointer[event]
}

func startReplayer() *replayer {
	r := &replayer{queue: make(chan *event, 16384)} // as many as inotify itself would queue
	r.thread = startThread(func() {
		for ev := range r.queue {
			r.current.Store(ev)
			ev.actOut()
		}
	})
	return r
}

// startThread runs do on a thread of its own, and returns the id that its requests will bear.
func startThread(do func()) uint32 {
	id := make(chan int)
	go func() {
		runtime.LockOSThread()
		id <- unix.Gettid()
		do()
	}()
	return uint32(<-id)
}

func (r *replayer) raise(ev *event) {
	select {
	case r.queue <- ev:
	default:
	}
}

// actOut ignores errors: the file has then changed again, and that has an event of its own.
func (ev *event) actOut() {
	now, omit := unix.Timespec{Nsec: unix.UTIME_NOW}, unix.Timespec{Nsec: unix.UTIME_OMIT}
	switch {
	case ev.kind == deleted && ev.mode == fsproto.TypeDir:
		_ = unix.Rmdir(ev.path)
	case ev.kind == deleted:
		_ = unix.Unlink(ev.path)
	case ev.kind == attributesChanged:
		_ = unix.UtimesNanoAt(unix.AT_FDCWD, ev.path, []unix.Timespec{now, now}, unix.AT_SYMLINK_NOFOLLOW)
	case ev.kind == created && ev.mode == fsproto.TypeDir:
		_ = unix.Mkdir(ev.path, 0)
	case ev.kind == created && ev.mode == fsproto.TypeSymlink:
		_ = unix.Symlink(".", ev.path)
	case ev.kind == created:
		_ = unix.Mknod(ev.path, ev.mode, 0)
	}
	if ev.mode != fsproto.TypeFile || ev.kind != created && ev.kind != modified {
		return
	}
	// Setting only the modification time raises IN_MODIFY, and the close raises IN_CLOSE_WRITE.
	_ = unix.UtimesNanoAt(unix.AT_FDCWD, ev.path, []unix.Timespec{omit, now}, unix.AT_SYMLINK_NOFOLLOW)
	if fd, err := unix.Open(ev.path, unix.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err == nil {
		_ = unix.Close(fd)
	}
}

// acted reports whether a request is the replayer's, and so must change nothing.
func (s *server) acted(h *fuse.InHeader) bool { return h.Pid == s.events.thread }

// lookupActed answers the replayer's lookup as before the change that it acts
// out, in a way that the kernel does not cache. It reports whether it did.
func (s *server) lookupActed(parent *node, name string, out *fuse.EntryOut) bool {
	ev := s.events.current.Load()
	if ev == nil || ev.parent != parent.id || ev.name != name {
		return false
	}
	switch exists := parent.child(name) != nil; {
	case ev.kind == created && exists:
		s.events.current.Store(nil)
		return true
	case ev.kind == deleted && !exists:
		s.entry(s.newNode(parent.folder, &fsproto.Attr{Mode: ev.mode, Nlink: 1}), out)
		out.EntryValid = 0
		return true
	}
	return false
}

// createActed answers the replayer with the file that is there already.
func (s *server) createActed(parent *node, name string, mode uint32, out *fuse.EntryOut) fuse.Status {
	e := parent.child(name)
	if e == nil || e.node.attr.Type() != mode&fsproto.TypeMask {
		return fuse.EBUSY
	}
	s.entry(e.node, out)
	return fuse.OK
}

// removeActed lets the replayer remove only what lookupActed made up.
func removeActed(parent *node, name string) fuse.Status {
	if parent.child(name) != nil {
		return fuse.EBUSY
	}
	return fuse.OK
}
