package share

import (
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire/fsproto"
)

// An outbox gathers messages into few writes. It drops them while no guest listens.
type outbox struct {
	to  io.Writer
	buf []byte
	err error
}

func (o *outbox) send(m *fsproto.Message) {
	if o.to == nil {
		return
	}
	if o.buf = m.Append(o.buf); len(o.buf) > 256<<10 {
		_ = o.flush() // the error stays for the next flush
	}
}

func (o *outbox) flush() error {
	if len(o.buf) > 0 && o.err == nil {
		_, o.err = o.to.Write(o.buf)
	}
	o.buf = o.buf[:0]
	return o.err
}

// A socket is read and written by blocking calls. Go's poller would wake a thread
// for each request, only to wake the one thread that may answer.
type socket struct {
	*os.File
	raw  syscall.RawConn
	run  int // reads in quick succession
	last time.Time
}

// A read first waits a moment in a way that keeps one of Go's processors, so that is long
// only in a run of requests. Those of an emulated guest are some milliseconds apart.
const (
	shortMoment = 2 * time.Millisecond
	longMoment  = 20 * time.Millisecond
	longRun     = 32
)

func (s *socket) moment() time.Duration {
	if time.Since(s.last) > 5*longMoment {
		s.run = 0
	}
	s.last = time.Now()
	if s.run++; s.run > longRun {
		return longMoment
	}
	return shortMoment
}

// unpolled takes over conn if it is a unix socket, and else returns it.
func unpolled(conn io.ReadWriteCloser) io.ReadWriteCloser {
	polled, ok := conn.(*net.UnixConn)
	if !ok {
		return conn
	}
	raw, err := polled.SyscallConn()
	fd := -1
	if err != nil || raw.Control(func(old uintptr) { fd, err = unix.FcntlInt(old, unix.F_DUPFD_CLOEXEC, 0) }) != nil || err != nil {
		return conn
	}
	_ = polled.Close()
	_ = unix.SetNonblock(fd, false) // cannot fail on an open descriptor, and nor can SyscallConn
	s := &socket{File: os.NewFile(uintptr(fd), "share")}
	s.raw, _ = s.SyscallConn()
	return s
}

func (s *socket) Read(p []byte) (int, error) {
	_ = s.raw.Control(func(fd uintptr) { awaitInput(fd, s.moment()) }) // the read finds it closed too
	return s.File.Read(p)
}

// Close also ends the calls that are waiting.
func (s *socket) Close() error {
	_ = s.raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
	return s.File.Close()
}
