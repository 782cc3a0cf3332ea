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
	repaid func(debt, *fsproto.Message)
	debts  []debt // in the order of their replies, which come before that of any call

	// A serial port reads as ended until the host has opened its side, so until
	// this time an end is not believed.
	patience time.Time

	out   []byte // not yet written
	in    []byte // read; the part from start on is not yet decoded
	start int
	reply fsproto.Message
}

// readRoom is the least that one read can take.
const readRoom = 64 << 10

// use starts afresh on a stream.
func (h *host) use(fd int) {
	*h = host{fd: fd, notify: h.notify, repaid: h.repaid, out: h.out[:0], in: h.in[:0]}
}

// post queues a request that nothing waits for. It goes with the next call, or when the loop gets to it.
func (h *host) post(req *fsproto.Request) { h.out = req.Append(h.out) }

// owesWrite reports whether the last debt is a write. Sent early, it is done before the next call needs the host.
func (h *host) owesWrite() bool { return len(h.debts) > 0 && h.debts[len(h.debts)-1].parent == nil }

// settle waits until there are no debts.
func (h *host) settle() {
	for h.drain(); len(h.debts) > 0 && !h.lost; h.drain() {
		if len(h.out) > 0 {
			h.flush()
		} else {
			h.wait(unix.POLLIN)
			h.fill()
		}
	}
}

// call sends a request and waits for the reply, which is valid until the next call.
func (h *host) call(req *fsproto.Request) (*fsproto.Message, fuse.Status) {
	h.out = req.Append(h.out)
	h.flush()
	for !h.lost && h.fd >= 0 {
		if h.decode() {
			return &h.reply, fuse.Status(h.reply.Errno)
		}
		h.wait(unix.POLLIN)
		h.fill()
	}
	return nil, fuse.EIO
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
		case len(h.debts) == 0:
			return true
		default:
			d := h.debts[0]
			h.debts = h.debts[1:]
			h.repaid(d, &h.reply)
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

// flush writes what is queued. Meanwhile it reads, or both sides could wait to write.
func (h *host) flush() {
	for rest := h.out; len(rest) > 0 && !h.lost && h.fd >= 0; {
		switch n, errno := rawIO(unix.SYS_WRITE, h.fd, rest); errno {
		case 0:
			rest = rest[n:]
		case unix.EAGAIN, unix.EINTR:
			h.wait(unix.POLLIN | unix.POLLOUT)
			h.fill()
		default:
			h.ended()
		}
	}
	h.out = h.out[:0]
}

func (h *host) wait(events int16) {
	fds := [...]unix.PollFd{{Fd: int32(h.fd), Events: events}}
	if !pollBriefly(fds[:], lull) {
		pollLong(fds[:])
	}
}

func (h *host) ended() {
	if time.Now().Before(h.patience) {
		time.Sleep(time.Millisecond)
	} else {
		h.lost = true
	}
}
