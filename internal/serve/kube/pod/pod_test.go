package pod

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/wire"
)

func newIdentity(t *testing.T) Identity {
	i, err := NewIdentity(NewSeed())
	if err != nil {
		t.Fatal(err)
	}
	return i
}

// listen runs a pod's process on loopback, and returns its servers' client and how it ends.
func listen(t *testing.T, wait time.Duration) (Client, <-chan error) {
	servers, self := newIdentity(t), newIdentity(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &process{Options: Options{Wait: wait}}
	p.Local.Log, p.Local.Dirs.State = slog.New(slog.DiscardHandler), t.TempDir()
	ended := make(chan error, 1)
	go func() { ended <- p.serve(t.Context(), tls.NewListener(listener, self.toward(servers.Public))) }()
	return Client{Servers: servers, Address: listener.Addr().String(), Key: self.Public}, ended
}

func TestEachEndMustHaveItsKey(t *testing.T) {
	c, _ := listen(t, time.Hour)
	const answer = "it has no sandbox"
	if _, err := c.Status(t.Context()); err == nil || !strings.Contains(err.Error(), answer) {
		t.Errorf("its server got %v", err)
	}
	stranger := c
	stranger.Servers = newIdentity(t)
	if _, err := stranger.Status(t.Context()); err == nil || strings.Contains(err.Error(), answer) {
		t.Errorf("a stranger got %v", err)
	}
	conn, err := tls.Dial("tcp", c.Address, &tls.Config{InsecureSkipVerify: true})
	if err == nil {
		defer conn.Close()
		_ = wire.Send(conn, request{Version: version})
		_, err = wire.Receive[reply](conn, maxReply)
	}
	if err == nil {
		t.Error("a client with no key was answered")
	}
	c.Key = newIdentity(t).Public
	if _, err := c.Status(t.Context()); !errors.Is(err, ErrGone) {
		t.Errorf("another pod at the address gave %v", err)
	}
}

func TestAPodThatIsGivenNothingEnds(t *testing.T) {
	c, ended := listen(t, time.Millisecond)
	if err := <-ended; err != nil {
		t.Fatal(err)
	}
	if _, err := c.Status(t.Context()); err == nil {
		t.Error("it still answers")
	}
}

func TestAPodEndsIfItsServerLeavesMidway(t *testing.T) {
	c, ended := listen(t, time.Hour)
	died := errors.New("the server died")
	if _, err := c.Start(context.Background(), Start{}, func(io.Writer) error { return died }); !errors.Is(err, died) {
		t.Fatal(err)
	}
	if err := <-ended; err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Error(err)
	}
}

func TestKeyIn(t *testing.T) {
	for log, want := range map[string]string{"": "", announcement + "ab": "", announcement + "ab\n": "ab", "first\n" + announcement + "ab\n" + announcement + "cd\n": "ab"} {
		if key, ok := KeyIn(log); ok != (want != "") || ok && key != want {
			t.Errorf("%q gave %q, %v", log, key, ok)
		}
	}
}

func TestErrorsKeepTheirKind(t *testing.T) {
	refusal := &wire.Refusal{Reply: wire.Reply{Error: "no such program", Status: 127}}
	if got, ok := errors.AsType[*wire.Refusal](replyOf(service.Sandbox{}, refusal).err()); !ok || got.Status != 127 {
		t.Error(got)
	}
	for err, want := range map[error]service.Kind{nil: 0, service.IsPaused("x"): service.Conflict, errors.New("broken"): service.Internal, &service.Error{Kind: 7}: service.Internal} {
		if got := service.KindOf(replyOf(service.Sandbox{}, err).err()); got != want {
			t.Errorf("%v came as %d", err, got)
		}
	}
}

// FuzzReply is what a pod can send to a server.
func FuzzReply(f *testing.F) {
	var seed bytes.Buffer
	_, _ = frames{&seed}.Write([]byte("archive"))
	_, _ = frames{&seed}.Close(), wire.Send(&seed, replyOf(service.Sandbox{}, service.NoSandbox("x")))
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		var archive bytes.Buffer
		from := bytes.NewReader(data)
		if unframe(&archive, from) != nil {
			return
		}
		r, _ := wire.Receive[reply](from, maxReply)
		if kind := service.KindOf(r.err()); kind != 0 && (kind < 400 || kind > 501) || archive.Len() > len(data) {
			t.Errorf("kind %d, and %d bytes of %d", kind, archive.Len(), len(data))
		}
	})
}
