//go:build linux

package sharefs

import (
	"slices"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire/fsproto"
)

// host is the stream to the host.
type host struct {
	fd     int
	lost   bool
	notify func(*fsproto.Message) // takes all that is no reply
	repaid func(*debt, *fsproto.Message)

	// debts are in the order of their replies, which come before that of any call. The first so many are sent.
	debts                  []*debt
	sent, reads            int
	unsentBytes, owedBytes int
	spares                 [][]byte
	passed                 int // requests of the kernel's since something was left to send
	since                  time.Time

	waits  int // times that programs have waited for the host
	waited time.Duration

	// A serial port reads as ended until the host has opened its side, so until
	// this time an end is not believed.
	patience time.Time

	out     []byte // to write, from written on
	written int
	full    bool   // the stream did not take it all
	in      []byte // read; the part from start on is not yet decoded
	start   int
	reply   fsproto.Message
}

// readRoom is the least that one read can take.
const readRoom = 64 << 10

// use starts afresh on a stream.
func (h *host) use(fd int) {
	h.lost = true
	h.await(0)
	*h = host{fd: fd, notify: h.notify, repaid: h.repaid, waited: h.waited, out: h.out[:0], in: h.in[:0]}
}

var started = time.Now()

// clock stands still while the server waits for the host.
func (h *host) clock() time.Duration { return time.Since(started) - h.waited }

// post queues a request that nothing waits for. It goes with the next call, or when the loop gets to it.
func (h *host) post(req *fsproto.Request) { h.out = req.Append(h.out) }

// await waits until there are at most so many debts. If the host is lost, all have failed.
func (h *host) await(debts int) {
	if len(h.debts) > debts {
		h.waits++
		h.dispatch(0)
	}
	for h.drain(); len(h.debts) > debts; h.drain() {
		if h.lost {
			h.repay(&fsproto.Message{Errno: fsproto.EIO})
		} else {
			h.exchange()
		}
	}
}

// call sends a request and waits for the reply, which is valid until the next call.
func (h *host) call(req *fsproto.Request) (*fsproto.Message, fuse.Status) {
	h.waits++
	h.dispatch(0)
	h.post(req)
	for !h.lost && h.fd >= 0 {
		if h.decode() {
			return &h.reply, fuse.Status(h.reply.Errno)
		}
		h.exchange()
	}
	h.out, h.written = h.out[:0], 0
	return &fsproto.Message{Errno: fsproto.EIO}, fuse.EIO
}

func (h *host) repay(reply *fsproto.Message) {
	d := h.debts[0]
	h.debts[0], h.debts, h.sent, h.owedBytes = nil, h.debts[1:], h.sent-1, h.owedBytes-d.size
	h.repaid(d, reply)
}

// drain handles the messages that have been read, such as those behind a reply.
func (h *host) drain() {
	for h.start < len(h.in) && h.decode() {
		h.lost = true // a reply to nothing
	}
}

// decode handles whole messages up to a reply, and reports whether it found one.
func (h *host) decode() bool {
	for {
		body, rest, ok := fsproto.CutFrame(h.in[h.start:])
		if !ok {
			return false
		}
		h.start = len(h.in) - len(rest)
		if h.reply.Decode(body) != nil {
			h.lost = true
			return false
		}
		switch {
		case h.reply.Kind != fsproto.Reply:
			h.notify(&h.reply)
		case h.sent == 0:
			return true
		default:
			h.repay(&h.reply)
		}
	}
}

// fill reads what has arrived, up to the end of a frame.
func (h *host) fill() {
	if h.start > 0 {
		h.in, h.start = h.in[:copy(h.in, h.in[h.start:])], 0
	}
	for {
		h.in = slices.Grow(h.in, readRoom)
		n, errno := rawIO(unix.SYS_READ, h.fd, h.in[len(h.in):cap(h.in)])
		switch {
		case errno == unix.EAGAIN, errno == unix.EINTR:
			return
		case errno != 0 || n == 0:
			h.ended()
			return
		}
		h.in = h.in[:len(h.in)+n]
		if _, _, whole := fsproto.CutFrame(h.in); whole {
			return
		}
	}
}

// push writes as much of what is queued as the stream takes at once.
func (h *host) push() {
	for h.written < len(h.out) && !h.lost && h.fd >= 0 {
		switch n, errno := rawIO(unix.SYS_WRITE, h.fd, h.out[h.written:]); errno {
		case 0:
			h.written += n
		case unix.EAGAIN, unix.EINTR:
			if h.written > len(h.out)/2 {
				h.out, h.written = h.out[:copy(h.out, h.out[h.written:])], 0
			}
			h.full = true
			return
		default:
			h.ended()
		}
	}
	h.out, h.written, h.full = h.out[:0], 0, false
}

// events are what to wait for on the stream. It is read while it is written, or both sides could wait to write.
func (h *host) events() int16 {
	if h.full {
		return unix.POLLIN | unix.POLLOUT
	}
	return unix.POLLIN
}

// exchange writes what it can, waits for the stream, and reads.
func (h *host) exchange() {
	began := time.Now()
	if h.push(); h.lost {
		return
	}
	fds := [...]unix.PollFd{{Fd: int32(h.fd), Events: h.events()}}
	if !pollBriefly(fds[:], lull) {
		pollLong(fds[:], noLimit)
	}
	if fds[0].Revents != unix.POLLOUT {
		h.fill()
	}
	h.waited += time.Since(began)
}

func (h *host) ended() {
	if time.Now().Before(h.patience) {
		time.Sleep(time.Millisecond)
	} else {
		h.lost = true
	}
}
