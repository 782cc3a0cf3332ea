package gateway

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// buffers are as large as a frame, so that one read fills one.
var buffers = bufferPool{sync.Pool{New: func() any { return new([bufferSize]byte) }}}

const bufferSize = 64 << 10

type bufferPool struct{ pool sync.Pool }

func (p *bufferPool) Get() []byte  { return p.pool.Get().(*[bufferSize]byte)[:] }
func (p *bufferPool) Put(b []byte) { p.pool.Put((*[bufferSize]byte)(b)) }

// replayConn is a connection with what was read from it put back.
type replayConn struct {
	net.Conn
	reader io.Reader
}

func replay(conn net.Conn, seen []byte) net.Conn {
	_ = conn.SetReadDeadline(time.Time{})
	return &replayConn{conn, io.MultiReader(bytes.NewReader(seen), conn)}
}

func (c *replayConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
func (c *replayConn) CloseWrite() error          { return closeWrite(c.Conn) }

// A download copies from the server to the guest.
type download struct {
	upstream net.Conn
	done     chan struct{}
	spoiled  bool // the server has spoken or hung up; read it after done
	once     sync.Once
}

func (f *flow) startDownload(guest, upstream net.Conn) *download {
	d := &download{upstream: upstream, done: make(chan struct{})}
	go func() {
		defer close(d.done)
		n, err := pump(guest, upstream)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			d.spoiled = n > 0
			return
		}
		if d.spoiled = true; err != nil {
			f.guest.Reset()
		}
	}()
	return d
}

// stop takes the server's connection back, and reports whether it is no longer as new.
func (d *download) stop() (spoiled bool) {
	if d == nil {
		return false
	}
	d.once.Do(func() {
		_ = d.upstream.SetReadDeadline(time.Unix(1, 0))
		<-d.done
		_ = d.upstream.SetReadDeadline(time.Time{})
	})
	return d.spoiled
}

// splice copies both ways until both have ended. down is the copy to the guest, if it has begun.
func (f *flow) splice(guest, upstream net.Conn, down *download) {
	if down == nil {
		down = f.startDownload(guest, upstream)
	}
	if _, err := pump(upstream, guest); err != nil {
		// The server may have said why it stopped listening.
		_ = upstream.SetReadDeadline(time.Now().Add(time.Second))
	}
	select {
	case <-down.done:
	case <-f.guest.Gone():
	}
	_ = upstream.Close()
	<-down.done
}

// pump copies until the source ends, and passes a clean end on.
func pump(to, from net.Conn) (int64, error) {
	buf := buffers.Get()
	defer buffers.Put(buf)
	n, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, buf)
	if err == nil {
		_ = closeWrite(to)
	}
	return n, err
}

// closeWrite ends one direction, or both if conn cannot.
func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}
