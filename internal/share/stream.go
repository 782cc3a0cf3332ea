package share

import (
	"errors"
	"io"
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

// An eagerReader waits a moment for the next request on its own thread. That is
// the one thread which may answer, and Go's poller would first wake another.
type eagerReader struct {
	conn syscall.RawConn
	run  int // reads in quick succession
	last time.Time
}

// Closing the connection waits for the moment to end, so it is long only in a
// run of requests. Those of an emulated guest are some milliseconds apart.
const (
	shortMoment = 2 * time.Millisecond
	longMoment  = 20 * time.Millisecond
	longRun     = 32
)

func eager(r io.Reader) io.Reader {
	if conn, ok := r.(syscall.Conn); ok {
		if raw, err := conn.SyscallConn(); err == nil {
			return &eagerReader{conn: raw}
		}
	}
	return r
}

func (r *eagerReader) moment() time.Duration {
	if time.Since(r.last) > 5*longMoment {
		r.run = 0
	}
	r.last = time.Now()
	if r.run++; r.run > longRun {
		return longMoment
	}
	return shortMoment
}

func (r *eagerReader) Read(p []byte) (n int, err error) {
	moment := r.moment()
	closed := r.conn.Read(func(fd uintptr) bool {
		awaitInput(fd, moment)
		err = retry(func() error {
			n, err = unix.Read(int(fd), p)
			return err
		})
		return !errors.Is(err, unix.EAGAIN)
	})
	switch {
	case closed != nil:
		return 0, closed
	case err != nil:
		return 0, err
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}
