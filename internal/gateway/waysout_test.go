package gateway_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/wire"
	"github.com/jetable/jetable/test/fixture/internet"
)

// forbidden is the name that no test below may get through to, in any form.
const forbidden = "no.test"

// send writes each part by itself, and reads until the connection ends.
func (w *world) send(conn net.Conn, parts ...string) string {
	for _, part := range parts {
		_, _ = io.WriteString(conn, part)
		time.Sleep(20 * time.Millisecond)
	}
	got, _ := io.ReadAll(conn)
	return string(got)
}

func (w *world) tls(address, name string) net.Conn {
	return tls.Client(w.dial("tcp", address), &tls.Config{ServerName: name, InsecureSkipVerify: true})
}

// hello returns the first record that a TLS client sends.
func hello(name string) string {
	client, server := net.Pipe()
	defer server.Close()
	go func() { _ = tls.Client(client, &tls.Config{ServerName: name}).Handshake() }()
	buf := make([]byte, 1<<14)
	n, _ := server.Read(buf)
	return string(buf[:n])
}

func get(target, host string) string {
	return fmt.Sprintf("GET %s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n", target, host)
}

func TestWaysOut(t *testing.T) {
	const noAddress = "198.51.100.99"
	ways := []struct {
		name    string
		try     func(w *world)
		refused string // words of the reason that is recorded, if one is
	}{
		{"by name", func(w *world) { w.wantClosed("no.test:443") }, "no rule"},
		{"by address", func(w *world) { w.wantClosed(noAddress + ":443") }, "no rule"},
		{"by the address of an allowed name", func(w *world) { w.wantClosed(w.net.Addr("ok.test").String() + ":443") }, "no rule"},
		{"by a made-up address that no name has", func(w *world) { w.wantClosed("198.18.9.9:443") }, "no rule"},
		{"by another port of an allowed name", func(w *world) { w.wantClosed("ok.test:22") }, "no rule"},
		{"by UDP", func(w *world) { w.send(w.dial("udp", "no.test:7"), "data") }, "no rule"},
		{"by UDP to an allowed name", func(w *world) { w.send(w.dial("udp", "ok.test:80"), "data") }, "no rule"},
		{"by QUIC", func(w *world) { w.send(w.dial("udp", "sink.test:443"), "data") }, "QUIC"},
		{"in a lookup", func(w *world) {
			for _, server := range []string{wire.GatewayIP, noAddress} {
				for _, network := range []string{"udp", "tcp"} {
					_, err := w.guest.Resolver(network, server).LookupHost(w.Context(), "canary.no.test.")
					w.must(err)
					_, _ = w.guest.Resolver(network, server).LookupTXT(w.Context(), "canary.no.test.")
				}
			}
		}, ""},
		{"in a TLS greeting", func(w *world) { w.send(w.dial("tcp", "sink.test:443"), hello(forbidden)) }, "names another host"},
		{"in a TLS greeting on another port", func(w *world) { w.send(w.dial("tcp", "sink.test:8443"), hello(forbidden)) }, "names another host"},
		{"in a TLS greeting in pieces", func(w *world) {
			body := hello(forbidden)[5:]
			record := func(s string) string { return "\x16\x03\x01" + string([]byte{byte(len(s) >> 8), byte(len(s))}) + s }
			first := record(body[:3])
			w.send(w.dial("tcp", "sink.test:8443"), first[:1], first[1:], record(body[3:]))
		}, "names another host"},
		{"in a TLS greeting after an alert", func(w *world) {
			w.send(w.dial("tcp", "sink.test:443"), "\x15\x03\x01\x00\x02\x01\x5a"+hello(forbidden))
		}, "none of them"},
		{"in a TLS greeting to an allowed address", func(w *world) {
			w.send(w.dial("tcp", "198.51.100.98:443"), hello("denied.no.test"))
		}, "denied by"},
		{"in a Host header", func(w *world) { w.send(w.dial("tcp", "ok.test:80"), get("/", forbidden)) }, "names another host"},
		{"in a Host header after blank lines", func(w *world) { w.send(w.dial("tcp", "sink.test:8443"), "\r\n", get("/", forbidden)) }, ""},
		{"in a Host header, slowly", func(w *world) {
			w.send(w.dial("tcp", "sink.test:8443"), "G", "ET / HT", get("/", forbidden)[8:])
		}, "names another host"},
		{"in the second request's Host header", func(w *world) {
			w.send(w.dial("tcp", "ok.test:80"), "GET / HTTP/1.1\r\nHost: ok.test\r\n\r\n", get("/", forbidden))
		}, "names another host"},
		{"after an upgrade that was not granted", func(w *world) {
			w.send(w.dial("tcp", "ok.test:80"), "GET / HTTP/1.1\r\nHost: ok.test\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n", get("/", forbidden))
		}, "names another host"},
		{"in an absolute URL", func(w *world) { w.send(w.dial("tcp", "ok.test:80"), get("http://no.test/", "ok.test")) }, "names another host"},
		{"by CONNECT", func(w *world) {
			w.send(w.dial("tcp", "ok.test:80"), "CONNECT no.test:443 HTTP/1.1\r\nHost: ok.test\r\nConnection: close\r\n\r\n")
		}, "proxy"},
		{"in a Host header inside opened TLS", func(w *world) { w.send(w.tls("api.test:443", "api.test"), get("/", forbidden)) }, "names another host"},
		{"in an HTTP/2 authority", func(w *world) { w.want(403, "GET https://api.test/", "", "Host", forbidden) }, "names another host"},
		{"by another protocol where requests are judged", func(w *world) { w.send(w.dial("tcp", "read.test:443"), "SSH-2.0-no.test\r\n") }, "only HTTP"},
		{"by a name that is rebound to loopback", func(w *world) {
			w.want(200, "GET http://ok.test/", "")
			w.client.CloseIdleConnections()
			w.net.Point("ok.test", "127.0.0.1")
			w.wantClosed("ok.test:443")
		}, "leads to this computer"},
		{"by a name that is rebound to a denied address", func(w *world) {
			w.net.Point("ok.test", "198.51.100.97")
			w.wantClosed("ok.test:443")
		}, "denied by"},
	}
	for _, way := range ways {
		t.Run(way.name, func(t *testing.T) {
			w := newWorld(t)
			w.net.Point(forbidden, noAddress)
			untouched := []*internet.Server{
				w.net.Site(forbidden, internet.Text("reached")), w.net.UDP(forbidden, 7), w.net.UDP(forbidden, 53),
				w.net.Site("127.0.0.1", internet.Text("reached")), w.net.UDP("ok.test", 80), w.net.UDP("sink.test", 443),
			}
			sites := []*internet.Server{w.net.Site("ok.test", internet.Text("hello")), w.net.Site("api.test", internet.Text("hello"))}
			sink := func(conn net.Conn) {
				if got, _ := io.ReadAll(conn); strings.Contains(string(got), forbidden) {
					t.Errorf("an allowed host was sent %q", got)
				}
			}
			w.net.TCP("sink.test", 443, sink)
			w.net.TCP("sink.test", 8443, sink)
			w.net.TCP("read.test", 443, sink)
			w.net.TCP("198.51.100.98", 443, sink)
			w.start(gateway.Config{Secrets: []gateway.Secret{apiKey}, Policy: gateway.Policy{
				Allow: []string{"ok.test", "sink.test:443", "sink.test:8443", "GET read.test", "198.51.100.98:443"},
				Deny:  []string{"denied.no.test", "198.51.100.97"},
			}})

			way.try(w)

			if slices.ContainsFunc(untouched, func(s *internet.Server) bool { return s.Arrivals() > 0 }) {
				t.Errorf("a forbidden server was reached; dialled %v", w.net.Dials())
			}
			if seen := fmt.Sprint(w.net.Lookups(), sites[0].Requests(), sites[1].Requests()); strings.Contains(seen, forbidden) {
				t.Errorf("the name got out: %s", seen)
			}
			w.wantIn(fmt.Sprint(w.decisions()), way.refused)
		})
	}
}

func TestWhatANameMayResolveTo(t *testing.T) {
	// Whether it is dialled under: an exact rule, a wildcard, an open network, a wildcard and a rule for everything.
	for address, want := range map[string][4]bool{
		"198.51.100.5":      {true, true, true, true},
		"2001:db8::5":       {true, true, true, true},
		"10.1.2.3":          {true, false, false, true},
		"100.64.0.1":        {true, false, false, true},
		"fd12::1":           {true, false, false, true},
		"64:ff9b::10.1.2.3": {true, false, false, true},
		"203.0.113.8":       {true, false, false, true}, // a neighbour of the host
		internet.OwnAddress: {},
		"127.0.0.2":         {},
		"0.0.0.0":           {},
		"::1":               {},
		"::":                {},
		"::ffff:127.0.0.1":  {},
		"169.254.7.7":       {},
		"fe80::1":           {},
	} {
		t.Run(address, func(t *testing.T) {
			w := newWorld(t)
			w.net.Point("a.ok.test", address)
			for i, policy := range []gateway.Policy{
				{Allow: []string{"a.ok.test"}}, {Allow: []string{"*.ok.test"}}, {OpenNetwork: true}, {Allow: []string{"*.ok.test", "0.0.0.0/0", "::/0"}},
			} {
				w.start(gateway.Config{Policy: policy})
				before := len(w.net.Dials())
				w.wantClosed("a.ok.test:443")
				if dialled := len(w.net.Dials()) > before; dialled != want[i] {
					t.Errorf("under %+v: dialled is %v", policy, dialled)
				}
			}
		})
	}
}

func TestOpenNetworkIsPublicOnlyAndRecorded(t *testing.T) {
	w := newWorld(t)
	w.net.Site("any.test", internet.Text("hello"))
	w.net.Site("127.0.0.1", internet.Text("hello"))
	w.net.Point("dev.test", "127.0.0.1")
	w.start(gateway.Config{Policy: gateway.Policy{OpenNetwork: true}})
	for _, address := range []string{"10.0.0.1:443", internet.OwnAddress + ":443", "169.254.7.7:443", wire.HostName + ":443", "dev.test:443"} {
		w.wantClosed(address)
	}
	if dials := w.net.Dials(); len(dials) > 0 {
		t.Errorf("dialled %v", dials)
	}
	w.want(200, "GET https://any.test/", "")
	if last := w.decisions()[len(w.decisions())-1]; last.Host != "any.test" || !last.Allowed {
		t.Errorf("recorded %+v", last)
	}
	w.must(w.gateway.Allow("127.0.0.1:80"))
	w.want(200, "GET http://dev.test/", "")
}

func TestLimits(t *testing.T) {
	w := newWorld(t)
	site := w.net.Site("ok.test", internet.Text("hello"))
	w.net.UDP("ok.test", 7)
	w.allow("ok.test", "ok.test:7")

	w.want(431, "GET http://ok.test/", "", "X-Large", strings.Repeat("x", 2*gateway.MaxHeaderBytes))
	if len(site.Requests()) > 0 {
		t.Error("an oversized header was passed on")
	}

	address := w.dial("udp", "ok.test:7").RemoteAddr().String()
	for range gateway.MaxUDPFlows {
		w.exchange(w.dial("udp", address), "x", "x")
	}
	w.send(w.dial("udp", address), "x")
	w.wantRefusal("ok.test", "UDP flows")

	w.net.TCP("ok.test", 7, internet.Echo)
	w.allow("ok.test:7")
	address = w.dial("tcp", "ok.test:7").RemoteAddr().String()
	for range gateway.MaxConnections - 1 {
		w.dial("tcp", address)
	}
	w.wantClosed(address)
	w.wantRefusal("ok.test", "connections open")
}
