package wire

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"io"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// The control link is a serial port, which has no connections, and a restored
// guest is in the middle of a conversation with a host that is gone. So the
// link is divided into sessions. The host writes segments, each a big-endian
// uint32 length and its bytes. A length of zero, followed by a random mark,
// begins a session. The guest drops the old session and echoes the mark, and
// the host skips all that comes before the echo. A session carries yamux.
const markSize = 16

func muxConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.EnableKeepAlive = false                 // a paused guest is not a dead one
	config.ConnectionWriteTimeout = 24 * time.Hour // nor is a busy one
	config.StreamOpenTimeout = 0
	config.StreamCloseTimeout = 0 // a half-closed stream may last for ever
	config.LogOutput = io.Discard
	return config
}

// hostEnd is the host's side of one session.
type hostEnd struct {
	link io.ReadWriteCloser
	in   *bufio.Reader
	mark []byte // nil once the guest has echoed it

	mu sync.Mutex // held while a segment is written
}

func beginSession(link io.ReadWriteCloser) (*hostEnd, error) {
	begin := make([]byte, 4+markSize)
	rand.Read(begin[4:])
	_, err := link.Write(begin)
	return &hostEnd{link: link, in: bufio.NewReaderSize(link, 64<<10), mark: begin[4:]}, err
}

func (h *hostEnd) Read(p []byte) (int, error) {
	for h.mark != nil {
		next, err := h.in.Peek(markSize)
		if err != nil {
			return 0, err
		}
		skip := 1
		if bytes.Equal(next, h.mark) {
			skip, h.mark = markSize, nil
		}
		_, _ = h.in.Discard(skip)
	}
	return h.in.Read(p)
}

func (h *hostEnd) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	segment := binary.BigEndian.AppendUint32(make([]byte, 0, 4+len(p)), uint32(len(p)))
	if _, err := h.link.Write(append(segment, p...)); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (h *hostEnd) Close() error { return h.link.Close() }

// guestEnd is the guest's side of one session.
type guestEnd struct {
	*io.PipeReader

	mu   sync.Mutex
	link io.Writer // nil once the session is over
}

func (g *guestEnd) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.link == nil {
		return 0, io.ErrClosedPipe
	}
	return g.link.Write(p)
}

func (g *guestEnd) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.link = nil
	return g.PipeReader.Close()
}

// Serve is the guest's side of the control link. It calls began for each session,
// and handle, in a new goroutine, for each of its streams, until the link fails.
func Serve(link io.ReadWriter, began func(), handle func(Stream)) error {
	in := bufio.NewReaderSize(link, 64<<10)
	feed, end := io.Discard, func() {}
	defer func() { end() }()
	buffer := make([]byte, 64<<10)
	for {
		if _, err := io.ReadFull(in, buffer[:4]); err != nil {
			return err
		}
		size := int(binary.BigEndian.Uint32(buffer))
		for left := size; left > 0; {
			n, err := in.Read(buffer[:min(left, len(buffer))])
			if err != nil {
				return err
			}
			_, _ = feed.Write(buffer[:n]) // a session that has failed gets no more
			left -= n
		}
		if size > 0 {
			continue
		}

		began()
		end()
		if _, err := io.CopyN(link, in, markSize); err != nil {
			return err
		}
		r, w := io.Pipe()
		session, err := yamux.Server(&guestEnd{PipeReader: r, link: link}, muxConfig())
		if err != nil {
			return err
		}
		feed, end = w, func() { _ = session.Close() }
		go acceptStreams(session, handle)
	}
}

func acceptStreams(session *yamux.Session, handle func(Stream)) {
	for {
		stream, err := session.AcceptStream()
		if err != nil {
			return
		}
		go handle(Stream{stream})
	}
}
