// Package link is the protocol between the user's jetable and the one that it
// runs on a server, over ssh: a greeting, then compressed, multiplexed streams.
//
// The user's side distrusts all that it reads here. Every message has a size
// limit, and the server can only answer: it never opens a stream or makes a request.
package link

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
	"github.com/klauspost/compress/zstd"

	"github.com/jetable/jetable/internal/host/version"
	"github.com/jetable/jetable/internal/wire"
)

// Protocol changes when the two ends can no longer work together. A new request
// or field needs no change: an older server refuses it, and says to upgrade.
const Protocol = 1

// Command is the hidden command that is a server's end.
const Command = "remote-end"

const (
	greeting = "jetable-link "
	// maxBanner is how much a server's login scripts may print first.
	maxBanner = 64 << 10
	window    = 4 << 20
)

// Patience is how long a link may be silent before it counts as lost. A closed
// lid resets nothing, and a command whose output nobody reads is held up.
const Patience = 45 * time.Second

// A Link is one end of a connection.
type Link struct {
	// Release is the version of the server's jetable, as it says.
	Release string
	session *yamux.Session
}

// ErrNoGreeting means that what answered is not jetable's end of a link.
var ErrNoGreeting = errors.New("no greeting came")

// A Mismatch is a server that speaks another protocol.
type Mismatch struct {
	Protocol int
	Release  string
}

func (m *Mismatch) Error() string {
	return fmt.Sprintf("its jetable (%.40s) speaks protocol %d, and this one (%s) speaks %d", m.Release, m.Protocol, version.String(), Protocol)
}

// Connect is the user's end. It waits for the greeting for as long as ssh takes, which may ask questions.
func Connect(conn io.ReadWriteCloser, patience time.Duration) (*Link, error) {
	release, err := readGreeting(conn)
	if err != nil {
		return nil, err
	}
	l, err := start(conn, patience, yamux.Client)
	if err != nil {
		return nil, err
	}
	l.Release = release
	go func() { // no honest server opens a stream
		_, _ = l.session.AcceptStream()
		_ = l.Close()
	}()
	return l, nil
}

func readGreeting(r io.Reader) (release string, err error) {
	var line []byte
	for next, n := []byte{0}, 0; n < maxBanner; n++ {
		if _, err := io.ReadFull(r, next); err != nil {
			break
		} else if next[0] != '\n' {
			line = append(line, next[0])
			continue
		}
		var m Mismatch
		_, rest, _ := strings.Cut(string(line), greeting)
		if _, err := fmt.Sscanf(rest, "%d %40s", &m.Protocol, &m.Release); err != nil {
			line = line[:0]
		} else if m.Protocol != Protocol {
			return "", &m
		} else {
			return m.Release, nil
		}
	}
	return "", ErrNoGreeting
}

// Serve is the server's end. It calls handle, in a new goroutine, for each stream, until the link is lost.
func Serve(conn io.ReadWriteCloser, patience time.Duration, handle func(*Stream)) error {
	if _, err := fmt.Fprintf(conn, "%s%d %s\n", greeting, Protocol, version.String()); err != nil {
		return err
	}
	l, err := start(conn, patience, yamux.Server)
	if err != nil {
		return err
	}
	for {
		stream, err := l.session.AcceptStream()
		if err != nil {
			return nil //nolint:nilerr // the user has left
		}
		go func() {
			s := newStream(stream)
			defer s.Close()
			handle(s)
		}()
	}
}

func start(conn io.ReadWriteCloser, patience time.Duration, side func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error)) (*Link, error) {
	p, err := newPipe(conn, patience)
	if err != nil {
		return nil, err
	}
	config := yamux.DefaultConfig()
	config.EnableKeepAlive = false // its pings would wait behind an upload; any byte is a sign of life
	config.ConnectionWriteTimeout, config.StreamOpenTimeout, config.StreamCloseTimeout = 24*time.Hour, 0, 0
	config.MaxStreamWindowSize, config.LogOutput = window, io.Discard
	session, err := side(p, config)
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			select {
			case <-session.CloseChan():
				return
			case <-time.After(patience / 8):
				_, _ = session.Ping()
			}
		}
	}()
	return &Link{session: session}, nil
}

// Lost reports whether the link has ended.
func (l *Link) Lost() bool { return l.session.IsClosed() }

// Done is closed when the link has ended.
func (l *Link) Done() <-chan struct{} { return l.session.CloseChan() }

// Close ends the link.
func (l *Link) Close() error { return l.session.Close() }

// Pipes are a connection's two directions.
type Pipes struct {
	io.ReadCloser
	io.WriteCloser
}

// Close closes both.
func (p Pipes) Close() error { return errors.Join(p.WriteCloser.Close(), p.ReadCloser.Close()) }

// A pipe compresses a connection, and closes one that has gone silent.
type pipe struct {
	conn     io.ReadWriteCloser
	patience time.Duration
	silence  *time.Timer
	in       *zstd.Decoder

	mu  sync.Mutex
	out *zstd.Encoder
}

func newPipe(conn io.ReadWriteCloser, patience time.Duration) (p *pipe, err error) {
	p = &pipe{conn: conn, patience: patience}
	if p.out, err = zstd.NewWriter(conn, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(window)); err != nil {
		return nil, err
	}
	p.silence = time.AfterFunc(patience, func() { _ = conn.Close() })
	p.in, err = zstd.NewReader(bufio.NewReaderSize(heard{p}, 64<<10), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	return p, err
}

// heard reads the connection, and notes each sign of life.
type heard struct{ *pipe }

func (h heard) Read(b []byte) (int, error) {
	defer h.silence.Reset(h.patience)
	return h.conn.Read(b)
}

func (p *pipe) Read(b []byte) (int, error) { return p.in.Read(b) }

func (p *pipe) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	n, err := p.out.Write(b)
	if err != nil {
		return n, err
	}
	return n, p.out.Flush()
}

func (p *pipe) Close() error { return p.conn.Close() }

// A Stream is one conversation. It is a wire.Conn.
type Stream struct {
	wire.Stream
	In *bufio.Reader
}

func newStream(s *yamux.Stream) *Stream {
	return &Stream{wire.Stream{Stream: s}, bufio.NewReaderSize(s, 64<<10)}
}

func (s *Stream) Read(b []byte) (int, error) { return s.In.Read(b) }

// Open makes a request, and returns its stream once the server has agreed. If not, the error is a *wire.Refusal.
func (l *Link) Open(request Request) (*Stream, error) {
	raw, err := l.session.OpenStream()
	if err != nil {
		return nil, err
	}
	s := newStream(raw)
	if err := wire.Ask(s, request); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

// Call makes a request whose reply is followed by one answer.
func Call[T any](l *Link, request Request) (answer T, err error) {
	s, err := l.Open(request)
	if err != nil {
		return answer, err
	}
	defer s.Close()
	return wire.Receive[T](s, MaxAnswer)
}

// Relay is wire.Join for a command's stream, whose last output still passes when its input is refused.
func Relay(a, b wire.Conn) {
	pour := func(to, from wire.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.CloseWrite()
		_, _ = io.Copy(io.Discard, from)
	}
	var pouring sync.WaitGroup
	pouring.Go(func() { pour(a, b) })
	pour(b, a)
	pouring.Wait()
	_, _ = a.Close(), b.Close()
}
