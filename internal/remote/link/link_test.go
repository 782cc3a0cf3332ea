package link

import (
	"bytes"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/wire"
)

// A lid lets nothing through once it is closed, and resets nothing.
type lid struct {
	net.Conn
	closed chan struct{}
}

func (l lid) Write(p []byte) (int, error) {
	select {
	case <-l.closed:
		return len(p), nil
	default:
		return l.Conn.Write(p)
	}
}

func TestBothEndsGiveUpASilentLink(t *testing.T) {
	const patience = 200 * time.Millisecond
	ours, theirs := net.Pipe()
	closed, served := make(chan struct{}), make(chan error)
	go func() { served <- Serve(lid{theirs, closed}, patience, func(*Stream) { t.Error("a request arrived") }) }()
	l, err := Connect(lid{ours, closed}, patience)
	if err != nil {
		t.Fatal(err)
	}
	close(closed)
	if _, err := Call[[]Listed](l, Request{List: true}); err == nil {
		t.Error("a call was answered")
	}
	<-l.Done()
	if err := <-served; err != nil {
		t.Error(err)
	}
}

func TestTheGreetingIsFoundOrMissed(t *testing.T) {
	if release, err := readGreeting(strings.NewReader("Welcome\nno newline" + greeting + "1 v2.0\n")); release != "v2.0" {
		t.Error(release, err)
	}
	if _, err := readGreeting(strings.NewReader(strings.Repeat("\n", maxBanner) + greeting + "1 v2.0\n")); !errors.Is(err, ErrNoGreeting) {
		t.Error(err)
	}
	_, err := readGreeting(strings.NewReader(greeting + "7 v9\n"))
	if m, ok := errors.AsType[*Mismatch](err); !ok || *m != (Mismatch{7, "v9"}) {
		t.Error(err)
	}
}

// FuzzServer has a server answer a request with any bytes, beneath the compression. The link must end.
func FuzzServer(f *testing.F) {
	var answer bytes.Buffer
	_, _ = wire.Send(&answer, wire.Reply{}), wire.Send(&answer, []Listed{{Task: "a"}})
	f.Add(append([]byte{0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, byte(answer.Len())}, answer.Bytes()...)) // data on the first stream
	f.Add([]byte{0, 1, 0, 1, 0, 0, 0, 2, 0, 0, 0, 0})                                             // a stream of its own
	f.Add([]byte{0, 0, 0, 2, 0, 0, 0, 1, 255, 255, 255, 255})                                     // more than the window
	f.Fuzz(func(t *testing.T, data []byte) {
		ours, theirs := net.Pipe()
		go func() {
			defer theirs.Close()
			_, _ = io.WriteString(theirs, greeting+"1 v1\n")
			if p, err := newPipe(theirs, Patience); err == nil {
				_, _ = p.Read(make([]byte, 1))
				go func() { _, _ = io.Copy(io.Discard, p) }()
				_, _ = p.Write(data)
			}
		}()
		l, err := Connect(ours, Patience)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = Call[[]Listed](l, Request{List: true})
		<-l.Done()
	})
}
