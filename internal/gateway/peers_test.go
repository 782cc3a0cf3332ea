package gateway_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/settings/rule"
	"github.com/jetable/jetable/internal/wire"
	"github.com/jetable/jetable/test/fixture/internet"
)

// neighbour is a network on which another world's guest is called db, and this one web.
type neighbour struct{ *world }

func (n neighbour) Has(name string) bool { return name == "db" }

func (n neighbour) Dial(ctx context.Context, t rule.Target) (net.Conn, error) {
	if !t.UDP {
		return n.gateway.DialGuest(ctx, "web", t.Port)
	}
	flow, err := n.gateway.OpenFlow("web", t.Port)
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	go flow.Serve(far)
	return near, nil
}

// newNeighbour echoes on ports 7 and 80, and tells who called.
func newNeighbour(w *world) (neighbour, <-chan net.Addr) {
	db := &world{T: w.T, net: internet.New(w.T)}
	db.start(gateway.Config{})
	_, err := db.guest.Resolver("udp", wire.GatewayIP).LookupHost(w.Context(), "up.test.") // the link is served
	w.must(err)
	callers := make(chan net.Addr, 2*gateway.MaxInbound)
	for _, port := range []uint16{7, 80} {
		listener, err := db.guest.Listen(port)
		w.must(err)
		w.Cleanup(func() { _ = listener.Close() })
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				callers <- conn.RemoteAddr()
				go func() {
					defer conn.Close()
					internet.Echo(conn)
				}()
			}
		}()
	}
	return neighbour{db}, callers
}

func TestAPeerGetsEveryByteAndSeesWhoCalls(t *testing.T) {
	w := newWorld(t)
	db, callers := newNeighbour(w)
	w.start(gateway.Config{Peers: db, Policy: gateway.Policy{Offline: true}})

	conn, sent := w.dial("tcp", "db.jetable.internal:7"), bytes.Repeat([]byte("0123456789"), 300_000)
	go func() {
		_, _ = conn.Write(sent)
		_ = conn.(wire.Conn).CloseWrite()
	}()
	if got, err := io.ReadAll(conn); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("%d of %d bytes came back: %v", len(got), len(sent), err)
	}
	caller, _, _ := net.SplitHostPort((<-callers).String())
	if names, err := db.guest.Resolver("udp", wire.GatewayIP).LookupAddr(t.Context(), caller); err != nil || names[0] != "web." {
		t.Errorf("%s is %v: %v", caller, names, err)
	}

	w.wantClosed("db:8")
	if all := w.decisions(); all[0].Host != "db" || !strings.Contains(all[len(all)-1].Reason, "nothing listens") {
		t.Errorf("recorded %+v", all)
	}
	w.wantClosed("other:7")
	w.wantRefusal("other", "no sandbox of that name")
	w.wantClosed("db.example.test:7")
}

func TestDatagramsReachAPeerWholeAndEachCallerGetsItsOwnAnswers(t *testing.T) {
	w := newWorld(t)
	db, _ := newNeighbour(w)
	server, err := db.guest.ListenUDP(53) // which the gateway answers itself for any other host
	w.must(err)
	defer server.Close()
	go func() {
		buf := make([]byte, 1<<16)
		for n, from, err := server.ReadFrom(buf); err == nil; n, from, err = server.ReadFrom(buf) {
			_, _ = server.WriteTo(bytes.ToUpper(buf[:n]), from)
		}
	}()
	w.start(gateway.Config{Peers: db, Policy: gateway.Policy{Offline: true, Deny: []string{"db:54"}}})
	first, second := w.dial("udp", "db:53"), w.dial("udp", "db.jetable.internal:53")
	for _, text := range []string{"one", strings.Repeat("long", 10_000)} {
		w.exchange(first, text, strings.ToUpper(text))
		w.exchange(second, "two", "TWO")
	}

	denied := w.dial("udp", "db:54")
	_, _ = denied.Write([]byte("no"))
	if _, err := denied.Read(make([]byte, 1)); err == nil {
		t.Error("a denied port answered")
	}
	w.wantRefusal("db", "denied")
}

func TestDenyRulesHoldForPeersUnderEitherName(t *testing.T) {
	w := newWorld(t)
	db, callers := newNeighbour(w)
	for _, deny := range []string{"db", "*.jetable.internal", "db/private"} {
		w.start(gateway.Config{Peers: db, Policy: gateway.Policy{Offline: true, Deny: []string{deny}}})
		for _, host := range []string{"db", "db.jetable.internal"} {
			if r, err := w.try("GET http://"+host+"/private", ""); err != nil || r.StatusCode != 403 || len(callers) > 0 {
				t.Errorf("%s under --deny %s: %q, %v", host, deny, r.text, err)
			}
		}
	}
}

func TestInboundConnectionsAreBoundedAndEndWithTheGateway(t *testing.T) {
	db, _ := newNeighbour(newWorld(t))
	var conns []net.Conn
	for range gateway.MaxInbound {
		conn, err := db.Dial(t.Context(), rule.Target{Port: 7})
		db.must(err)
		defer conn.Close()
		conns = append(conns, conn)
	}
	if _, err := db.Dial(t.Context(), rule.Target{Port: 7}); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Fatalf("got %v", err)
	}
	db.must(conns[0].Close())
	conn, err := db.Dial(t.Context(), rule.Target{Port: 7})
	db.must(err)

	db.must(db.gateway.Close())
	if _, err := conn.Read(make([]byte, 1)); err == nil {
		t.Error("a connection outlived the gateway")
	}
	db.must(conn.Close())
	if _, err := db.Dial(t.Context(), rule.Target{Port: 7}); err == nil || !strings.Contains(err.Error(), "down") {
		t.Errorf("got %v", err)
	}
}
