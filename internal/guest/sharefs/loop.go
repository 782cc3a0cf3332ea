//go:build linux

package sharefs

import (
	"errors"
	"io"
	"log"
	"runtime"
	"runtime/debug"
	"slices"
	"time"
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/guest/slack"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

// One goroutine takes a request from the kernel, asks the host if it must, and
// answers, and it alone touches the tree. Under emulation a switch of threads
// costs more than all the rest, so there is none on that path. Whatever may
// wait for this goroutine (invalidations, file events, mounts) runs in another.

// A server is the file system.
type server struct {
	fuse.RawFileSystem // answers ENOSYS, after which the kernel stops asking

	dirs            Dirs
	device, control int
	stream          int // to the host, which is not heard until the parent says so
	protocol        *fuse.ProtocolServer
	reply           []byte

	host     host
	machine  bool // the guest has users of its own
	paused   bool
	token    uint64
	owner    fuse.Owner
	folders  []*folder
	nodes    map[uint64]*node // those that the kernel knows
	lastNode uint64
	walk     walk
	burst    burst
	recent   recent
	eager    eagerness
	doubted  map[*node]bool // folders to list again
	stamped  bool           // some node has a stamp
	failure  error          // the first since the last sync, of a change that did not wait

	notices *notices
	events  *replayer
	mounter *mounter
	// postpone is set by a handler whose request must wait for a mount, or for the host to save a file, and retry when either is done.
	postpone, retry bool
	// unanswered is set by a handler that leaves the answer for later, and overwritten by one that has made a file's pages stale.
	unanswered  bool
	overwritten *node
	postponed   [][]byte
}

const (
	requestRoom = fsproto.MaxData + 8192
	// After a lull the loop waits in the usual way, which costs nothing while idle.
	lull = 250 * time.Millisecond
	// What is left to send goes when the kernel is quiet for linger, has made maxPassed more requests, or after maxAge.
	maxAge    = 50 * time.Millisecond
	linger    = 10 * time.Millisecond
	maxPassed = 256
	// After this many requests in a row, the host and the parent get their turn.
	maxRun = 16
)

func serve(device, control, stream int, dirs Dirs, place Place) error {
	// The loop keeps its processor while it waits briefly, and each of the other
	// three goroutines may keep one through a system call, as the monitor is slow.
	runtime.GOMAXPROCS(4)
	debug.SetGCPercent(200)
	slack.Loosen()
	slack.LoosenMonitor()
	if err := errors.Join(unix.SetNonblock(device, true), unix.SetNonblock(stream, true)); err != nil {
		return err
	}
	s := &server{
		RawFileSystem: fuse.NewDefaultRawFileSystem(), dirs: dirs, device: device, control: control, stream: stream,
		reply: make([]byte, requestRoom), nodes: map[uint64]*node{}, doubted: map[*node]bool{}, lastNode: fuse.FUSE_ROOT_ID,
	}
	s.host = host{fd: -1, notify: s.hear, repaid: s.repaid, in: make([]byte, 0, readRoom)}
	s.burst, s.machine = burst{allowed: place != Outside, number: 1}, place == Machine
	s.eager = eagerness{allowed: s.machine && runtime.NumCPU() > 1, credit: -restFor}
	s.recent = newRecent()
	s.events = startReplayer()
	s.notices = startNotices(device)
	var err error
	if s.mounter, err = startMounter(); err != nil {
		return err
	}
	s.protocol = fuse.NewProtocolServer(s, &fuse.MountOptions{
		MaxWrite: fsproto.MaxData, MaxBackground: 32, Logger: log.New(io.Discard, "", 0),
		EnableSymlinkCaching: true, ExplicitDataCacheControl: true,
		ExtraCapabilities: fuse.CAP_NO_OPENDIR_SUPPORT | fuse.CAP_HANDLE_KILLPRIV_V2, DisabledCapabilities: fuse.CAP_PASSTHROUGH,
		PanicHandler: func(cause any) fuse.Status {
			log.Printf("%s: %v\n%s", childName, cause, debug.Stack())
			return fuse.EIO
		},
	})
	return s.loop()
}

func (s *server) loop() error {
	request := make([]byte, requestRoom)
	for {
		if s.host.drain(); s.host.lost {
			s.host.await(0)
		}
		if !s.paused {
			s.resolveDoubts()
			s.retryPostponed()
			s.host.drain()
		}
		ready := [...]unix.PollFd{
			{Fd: int32(s.device), Events: unix.POLLIN},
			{Fd: int32(s.host.fd), Events: s.host.events()},
			{Fd: int32(s.control), Events: unix.POLLIN},
			{Fd: int32(s.mounter.signal), Events: unix.POLLIN},
		}
		if s.paused {
			ready[0].Fd, ready[3].Fd = -1, -1
		}
		if s.paused || s.host.lost {
			ready[1].Fd = -1
		}
		if (len(s.host.out) > 0 && !s.host.full || len(s.host.unsent()) > 0) && !s.paused {
			if !pollBriefly(ready[:], linger) {
				s.host.dispatch(0)
				s.host.push()
			}
		} else if !s.paused && (len(s.doubted) > 0 || s.retry) {
			continue
		} else if !pollBriefly(ready[:], lull) {
			if s.hasUnsavedTraits() && !s.paused {
				s.saveTraits()
				continue
			}
			if s.recent.isEmpty() || !pollLong(ready[:], recentFor) {
				s.recent.clear()
				pollLong(ready[:], noLimit)
			}
		}
		if ready[1].Revents&unix.POLLOUT != 0 {
			s.host.push()
		}
		if ready[1].Revents&^unix.POLLOUT != 0 {
			s.host.fill()
			s.host.drain()
		}
		if ready[0].Revents != 0 {
			switch errno := s.answerRun(request); errno {
			case 0, unix.EAGAIN, unix.EINTR, unix.ENOENT:
			case unix.ENODEV:
				return nil // unmounted
			default:
				return errno
			}
		}
		if ready[3].Revents != 0 {
			s.finishMounts()
		}
		if ready[2].Revents != 0 {
			if err := s.obey(); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
	}
}

// answerRun answers a request, and those that follow at once.
func (s *server) answerRun(request []byte) unix.Errno {
	read := func() (int, unix.Errno) { return rawIO(unix.SYS_READ, s.device, request) }
	n, errno := read()
	for count := 1; errno == 0; count++ {
		s.handle(request[:n])
		s.host.pace()
		s.host.drain()
		if count == maxRun || s.host.reads > 0 {
			break
		}
		if n, errno = s.eager.next(read); !s.machine {
			n, errno = read() // on the same processor, the program has had its turn by now
		}
	}
	return errno
}

func (s *server) retryPostponed() {
	if !s.retry && !s.host.lost {
		return
	}
	requests := s.postponed
	s.postponed, s.retry = nil, false
	for _, request := range requests {
		s.handle(request)
	}
}

func (s *server) handle(request []byte) {
	n, _ := s.protocol.HandleRequest([][]byte{request}, [][]byte{s.reply})
	switch {
	case s.postpone:
		s.postpone = false
		s.postponed = append(s.postponed, slices.Clone(request))
	case s.unanswered:
		s.unanswered = false
	case s.overwritten != nil:
		s.answerAfterDrop(s.overwritten, s.reply[:n])
		s.overwritten = nil
	case n > 0:
		_, _ = rawIO(unix.SYS_WRITE, s.device, s.reply[:n]) // fails if the caller was killed
	}
}

// rawIO reads or writes a descriptor that does not block, unseen by Go's scheduler.
func rawIO(call uintptr, fd int, buf []byte) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(buf))), uintptr(len(buf)))
	return int(n), errno
}

// pollBriefly waits a moment for a descriptor. Told of the wait, the scheduler
// would wake two more threads for each request.
func pollBriefly(fds []unix.PollFd, limit time.Duration) bool {
	timeout := unix.NsecToTimespec(int64(limit))
	for {
		n, _, errno := unix.RawSyscall6(unix.SYS_PPOLL,
			uintptr(unsafe.Pointer(&fds[0])), uintptr(len(fds)), uintptr(unsafe.Pointer(&timeout)), 0, 0, 0)
		if errno != unix.EINTR {
			return errno == 0 && n > 0
		}
		runtime.Gosched() // the signal was the scheduler's
	}
}

const noLimit = -time.Millisecond

func pollLong(fds []unix.PollFd, limit time.Duration) bool {
	for {
		if n, err := unix.Poll(fds, int(limit.Milliseconds())); !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}
