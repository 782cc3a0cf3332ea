package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/host/child"
)

// serveEcho starts a guest that refuses Hello and echoes any other stream, and returns the host's end of its link.
func serveEcho(t *testing.T) *net.UnixConn {
	host, guest, err := child.SocketPair()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = host.Close() })
	go func() {
		defer guest.Close()
		_ = Serve(guest, func() {}, func(s Stream) {
			defer s.Close()
			if request, err := Receive[Request](s, MaxRequest); err != nil || request.Hello != nil {
				_ = Send(s, Reply{Error: "no", Status: 127})
			} else if Send(s, Reply{}) == nil {
				_, _ = io.Copy(s, s)
			}
		})
	}()
	return host
}

// abandonable is a link that a session can leave without closing it, as a host that dies does.
type abandonable struct{ *net.UnixConn }

func (abandonable) Close() error { return nil }

func TestANewHostCarriesOnWithABusyGuest(t *testing.T) {
	link := serveEcho(t)
	for range 3 {
		client, err := Connect(abandonable{link})
		if err != nil {
			t.Fatal(err)
		}
		refusal, ok := errors.AsType[*Refusal](client.Call(t.Context(), Request{Hello: &Hello{}}))
		if !ok || refusal.Status != 127 {
			t.Fatalf("want the guest's refusal, got %v", refusal)
		}
		stream, err := client.Open(t.Context(), Request{Dial: &Dial{}})
		if err != nil {
			t.Fatal(err)
		}
		sent := bytes.Repeat([]byte("0123456789"), 20_000)
		if _, err := stream.Write(sent); err != nil {
			t.Fatal(err)
		}
		got := make([]byte, 1000) // the rest is left on the link
		if _, err := io.ReadFull(stream, got); err != nil || !bytes.Equal(got, sent[:1000]) {
			t.Fatalf("%v: %q", err, got)
		}
		_ = link.SetReadDeadline(time.Unix(1, 0))
		<-client.Done()
		_ = link.SetReadDeadline(time.Time{})
	}
}

func TestASilentGuestCannotHoldTheHost(t *testing.T) {
	host, guest := net.Pipe()
	go func() { _, _ = io.CopyN(io.Discard, guest, 4+markSize) }()
	client, err := Connect(host)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := client.Call(ctx, Request{Sync: &Sync{}}); !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}

func FuzzReadFrame(f *testing.F) {
	f.Add([]byte("\x02\x00\x00\x00\x02hi"))
	f.Add([]byte("\x00\x00\x00\x00\x0d{\"error\":\"x\"}"))
	f.Add([]byte("\x02\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, input []byte) {
		_, _ = Receive[Reply](bytes.NewReader(input), MaxReply)
		kind, data, err := ReadFrame(bytes.NewReader(input), MaxFrame)
		if err != nil {
			return
		}
		var again bytes.Buffer
		if err := WriteFrame(&again, kind, data); err != nil || len(data) > MaxFrame || !bytes.HasPrefix(input, again.Bytes()) {
			t.Errorf("%q was read as %q", input, &again)
		}
	})
}

// FuzzClient has the guest say anything at all, then hang up. The host's request must end.
func FuzzClient(f *testing.F) {
	f.Add([]byte{0, 1, 0, 1, 0, 0, 0, 2, 0, 0, 0, 0})                            // opens a stream
	f.Add([]byte{0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 7, 0, 0, 0, 0, 2, '{', '}'})   // replies
	f.Add([]byte{0, 0, 0, 2, 0, 0, 0, 1, 0xff, 0xff, 0xff, 0xff, 1, 2, 3, 4, 5}) // overruns its window
	f.Fuzz(func(t *testing.T, said []byte) {
		host, guest := net.Pipe()
		go func() {
			defer guest.Close()
			begin := make([]byte, 4+markSize)
			_, _ = io.ReadFull(guest, begin)
			go func() { _, _ = io.Copy(io.Discard, guest) }()
			_, _ = guest.Write(append(begin[4:], said...))
		}()
		client, err := Connect(host)
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := client.Call(ctx, Request{Sync: &Sync{}}); errors.Is(err, context.DeadlineExceeded) {
			t.Error("the request outlived the link")
		}
	})
}
