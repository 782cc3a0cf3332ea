package wire

import (
	"io"
	"time"

	"github.com/hashicorp/yamux"
)

// A Conn is a connection whose two directions can end separately.
type Conn interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// A Stream is one conversation on the control link. It is a Conn and a net.Conn.
type Stream struct{ *yamux.Stream }

// CloseWrite tells the other side that no more will come.
func (s Stream) CloseWrite() error { return s.Stream.Close() }

// Close also ends the reads and writes that are in progress here.
func (s Stream) Close() error {
	_ = s.SetDeadline(time.Unix(1, 0))
	return s.Stream.Close()
}

// Join copies between a and b until both directions have ended or one has
// failed, then closes both.
func Join(a, b Conn) {
	done := make(chan struct{})
	pour := func(to, from Conn) {
		if _, err := io.Copy(to, from); err != nil {
			_, _ = a.Close(), b.Close()
		}
		_ = to.CloseWrite()
	}
	go func() {
		pour(a, b)
		close(done)
	}()
	pour(b, a)
	<-done
	_, _ = a.Close(), b.Close()
}
