package gateway_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/settings/rule"
	"github.com/jetable/jetable/internal/wire"
	"github.com/jetable/jetable/test/fixture/internet"
)

func TestNothingIsAllowedUntilARuleIsAdded(t *testing.T) {
	w := newWorld(t)
	w.net.Site("ok.test", internet.Text("hello"))
	w.net.Site("no.test", internet.Text("hello"))
	w.start(gateway.Config{Sandbox: "box", Policy: gateway.Policy{Deny: []string{"*.evil.test"}}})

	w.wantClosed("ok.test:443")
	w.wantClosed("ok.test:22")
	w.wantIn(w.want(403, "GET http://ok.test/", "").text, "ask the user", "jetable allow --name box ok.test\n")
	if got := w.decisions(); got[0].Remedy != "ok.test" || got[1].Remedy != "ok.test:22" || len(w.net.Lookups()) > 0 {
		t.Errorf("decisions %+v, lookups %v", got, w.net.Lookups())
	}

	w.must(w.gateway.Allow("OK.test"))
	if r := w.want(200, "GET https://ok.test/", ""); r.text != "hello" || w.opened(r) {
		t.Errorf("got %q; opened: %v", r.text, w.opened(r))
	}
	w.want(200, "GET http://ok.test/", "")
	w.wantClosed("no.test:443")

	for _, bad := range []string{"a.evil.test", "no host"} {
		if w.gateway.Allow("no.test", bad) == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
	w.wantClosed("no.test:443")
}

func TestWildcardCoversWhatLiesUnderTheName(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"ok.test", "a.ok.test", "a.b.ok.test", "notok.test", "bad.ok.test"} {
		w.net.Site(name, internet.Text(name))
	}
	w.start(gateway.Config{Policy: gateway.Policy{Allow: []string{"*.ok.test"}, Deny: []string{"bad.ok.test"}}})
	for host, status := range map[string]int{"ok.test": 403, "a.ok.test": 200, "a.b.ok.test": 200, "A.OK.TEST.": 200, "notok.test": 403, "bad.ok.test": 403} {
		w.want(status, "GET http://"+host+"/", "")
	}
	w.want(200, "GET https://A.OK.TEST./", "")
	w.wantRefusal("bad.ok.test", "denied by")
}

func TestOfflineRefusesEvenWhatIsAllowed(t *testing.T) {
	w := newWorld(t)
	w.start(gateway.Config{Policy: gateway.Policy{Offline: true, OpenNetwork: true, Allow: []string{"ok.test"}}})
	w.wantClosed("ok.test:443")
	w.wantRefusal("ok.test", "offline")
	if w.gateway.Allow("ok.test") == nil || len(w.net.Lookups()) > 0 {
		t.Error("an offline sandbox took a rule, or looked a name up")
	}
}

func TestRedirectToAHostThatMoves(t *testing.T) {
	w := newWorld(t)
	w.net.Site("ok.test", http.RedirectHandler("https://cdn.test/file", http.StatusFound))
	w.net.Site("cdn.test", internet.Text("old"))
	w.allow("ok.test")
	if _, err := w.try("GET https://ok.test/", ""); err == nil {
		t.Fatal("the redirect was followed")
	}
	w.must(w.gateway.Allow(w.wantRefusal("cdn.test", "no rule").Remedy))
	w.wantIn(w.want(200, "GET https://ok.test/", "").text, "old")

	w.net.Point("cdn.test", "198.51.100.200")
	w.net.Site("cdn.test", internet.Text("new"))
	w.client.CloseIdleConnections()
	w.wantIn(w.want(200, "GET https://ok.test/", "").text, "new")
}

func TestDeadAddressesAndClosedPorts(t *testing.T) {
	w := newWorld(t)
	w.net.Site("ok.test", internet.Text("hello"))
	w.net.Point("ok.test", "2001:db8::1", "198.51.100.250", w.net.Addr("ok.test").String())
	w.allow("ok.test", "ok.test:81", "unknown.test")
	w.want(200, "GET https://ok.test/", "")
	w.wantClosed("ok.test:81")
	w.wantClosed("unknown.test:443")
	if last := w.decisions()[len(w.decisions())-1]; !last.Allowed || !last.Unreached || !strings.Contains(last.Reason, "cannot resolve") {
		t.Errorf("the failure was recorded as %+v", last)
	}
	if addrs, err := w.guest.Resolver("udp", wire.GatewayIP).LookupNetIP(t.Context(), "ip6", "ok.test."); err == nil {
		t.Errorf("the guest was given IPv6 addresses: %v", addrs)
	}
}

func TestOtherProtocols(t *testing.T) {
	w := newWorld(t)
	greet := func(conn net.Conn) {
		_, _ = io.WriteString(conn, "SSH-2.0-test\r\n")
		internet.Echo(conn)
	}
	w.net.TCP("git.test", 22, greet)
	w.net.TCP("git.test", 443, greet)
	w.net.TCP("git.test", 7, internet.Echo)
	w.net.TCP("git.test", 9, func(conn net.Conn) {
		n, _ := io.Copy(io.Discard, conn)
		fmt.Fprint(conn, n)
	})
	w.net.UDP("git.test", 7)
	plain := w.net.HTTP("git.test", 8080, internet.Text("hello"))
	w.net.HTTP("git.test", 8081, internet.Text("hello"))
	w.allow("git.test:*")

	for _, address := range []string{"git.test:22", "git.test:443"} {
		conn := w.dial("tcp", address)
		w.exchange(conn, "", "SSH-2.0-test\r\n")
		w.exchange(conn, "SSH-2.0-guest\r\n", "SSH-2.0-guest\r\n")
	}
	for _, text := range []string{"ping", "GET key\r\n", "\x00\x00\x00\x08", "\x16\x01\x00\x00\x00\x00"} {
		w.exchange(w.dial("tcp", "git.test:7"), text, text)
	}
	w.exchange(w.dial("udp", "git.test:7"), "datagram", "datagram")

	conn := w.dial("tcp", "git.test:9")
	w.exchange(conn, "12345", "")
	w.must(conn.(interface{ CloseWrite() error }).CloseWrite())
	if got, err := io.ReadAll(conn); string(got) != "5" || err != nil {
		t.Errorf("after a half close: %q, %v", got, err)
	}

	conn = w.dial("tcp", "git.test:8081")
	w.exchange(conn, "GET / HTTP/1.0\r\n\r\n", "")
	w.must(conn.(interface{ CloseWrite() error }).CloseWrite())
	w.wantIn(w.send(conn), "200 OK", "hello")

	w.want(200, "GET http://git.test:8080/a%2Fb?x=1;y", "")
	if got := plain.Last().Target; got != "/a%2Fb?x=1;y" || plain.Arrivals() != 1 {
		t.Errorf("the server got %q over %d connections", got, plain.Arrivals())
	}
}

func TestABrokenDownloadDoesNotLookComplete(t *testing.T) {
	w := newWorld(t)
	w.net.TCP("ok.test", 7, func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 1))
		_ = conn.(*net.TCPConn).SetLinger(0)
	})
	w.allow("ok.test:7")
	conn := w.dial("tcp", "ok.test:7")
	w.exchange(conn, "\x00", "")
	if _, err := io.ReadAll(conn); err == nil {
		t.Error("a reset reached the guest as a clean end")
	}
}

func TestInspectOpensTLSAroundAnyProtocol(t *testing.T) {
	w := newWorld(t)
	config := w.net.TLS("cache.test")
	w.net.TCP("cache.test", 6380, func(conn net.Conn) { internet.Echo(tls.Server(conn, config)) })
	w.start(gateway.Config{Policy: gateway.Policy{Inspect: true, Allow: []string{"cache.test:6380"}}})
	w.trust.ServerName = "cache.test"
	w.exchange(tls.Client(w.dial("tcp", "cache.test:6380"), w.trust), "*1\r\n", "*1\r\n")
	w.wantIn(w.want(403, "GET https://no.test/", "").text, "jetable allow no.test")
}

func TestMethodAndPathRules(t *testing.T) {
	w := newWorld(t)
	code := w.net.Site("code.test", internet.Text("hello"))
	w.net.Site("packages.test", internet.Text("hello"))
	w.start(gateway.Config{Policy: gateway.Policy{
		Allow: []string{"GET code.test/me/repo"}, Deny: []string{"code.test/me/repo/private"}, Packages: []string{"packages.test"}, Inspect: true,
	}})
	w.want(200, "GET https://code.test/me/repo.git/info/refs", "")
	w.want(200, "GET https://packages.test/left-pad", "")
	w.want(403, "PUT https://packages.test/left-pad", "data")
	for _, request := range []string{"POST https://code.test/me/repo", "GET https://code.test/me/repo/../other", "GET https://code.test/me/repo/PRIVATE", "GET http://code.test/you"} {
		w.want(403, request, "")
	}
	w.want(403, "GET https://code.test/me/repo", "a body")
	w.want(403, "GET https://code.test/me/repo", "", "X-HTTP-Method-Override", "DELETE")
	if got := code.Requests(); len(got) != 1 {
		t.Errorf("the server got %+v", got)
	}
	w.must(w.gateway.Allow(w.wantRefusal("code.test", "POST /me/repo").Remedy))
	w.want(200, "POST https://code.test/me/repo", "data")
	w.want(403, "POST https://code.test/me/other", "data")
}

func TestHostPortsAndAddedHosts(t *testing.T) {
	w := newWorld(t)
	w.net.HTTP("127.0.0.1", 3000, internet.Text("granted"))
	other := w.net.TCP("127.0.0.1", 3001, internet.Echo)
	loopback := netip.MustParseAddr("127.0.0.1")
	w.start(gateway.Config{Policy: gateway.Policy{
		HostPorts: []uint16{3000}, Allow: []string{"db.test:3000", "*.internal:*"}, AddHosts: map[string]netip.Addr{"db.test": loopback, "no.test": loopback},
	}})
	w.want(200, "GET http://"+wire.HostName+":3000/", "", "Host", "localhost:3000")
	w.want(200, "GET http://db.test:3000/", "")
	for _, address := range []string{wire.HostName + ":3001", wire.GatewayIP + ":3001", "no.test:3000", "db.test:3001"} {
		w.wantClosed(address)
	}
	if other.Arrivals() > 0 {
		t.Error("a port that was not granted was reached")
	}
	w.must(w.gateway.Allow(w.wantRefusal(wire.HostName, "not granted").Remedy))
	w.exchange(w.dial("tcp", wire.HostName+":3001"), "hi", "hi")
}

func TestCompanyProxy(t *testing.T) {
	w := newWorld(t)
	proxy := w.net.Proxy("proxy.test", "me:p@ss", map[string]string{"ok.test": "outside.test", "api.test": "outside-api.test"})
	// The host itself cannot resolve these two names.
	for name, hidden := range map[string]string{"ok.test": "outside.test", "api.test": "outside-api.test"} {
		w.net.Point(name, w.net.Addr(hidden).String())
		w.net.Site(name, internet.Text(name))
		w.net.Point(name)
	}
	w.net.Site("near.test", internet.Text("near"))
	w.net.TCP("git.test", 22, internet.Echo)
	w.net.Point("loop.test", "127.0.0.1")
	w.env = map[string]string{"https_proxy": "http://me:p%40ss@proxy.test:3128", "HTTP_PROXY": "me:p%40ss@proxy.test:3128", "NO_PROXY": "x.test, near.test"}
	w.start(gateway.Config{Secrets: []gateway.Secret{apiKey}, Policy: gateway.Policy{Allow: []string{"ok.test", "near.test", "git.test:22", "loop.test"}}})

	w.want(200, "GET https://ok.test/", "")
	w.want(200, "GET https://api.test/", "")
	w.want(200, "GET http://ok.test/page", "", "Host", "ok.test:8443")
	w.want(200, "GET https://near.test/", "")
	w.exchange(w.dial("tcp", "git.test:22"), "SSH-2.0\n", "SSH-2.0\n")
	w.wantClosed("loop.test:443")
	w.want(403, "TRACE http://ok.test/", "", "Max-Forwards", "0")
	var asked []string
	for _, r := range proxy.Requests() {
		asked = append(asked, r.Method+" "+r.Target)
	}
	if want := []string{"CONNECT ok.test:443", "CONNECT api.test:443", "GET http://ok.test/page", "CONNECT git.test:22"}; !slices.Equal(asked, want) {
		t.Errorf("the proxy was asked %q, want %q", asked, want)
	}

	w.env = map[string]string{"ALL_PROXY": "http://me:wrong@proxy.test:3128"}
	w.allow("ok.test")
	w.wantClosed("ok.test:443")
	w.wantIn(fmt.Sprint(w.decisions()), "wants a password")
	w.wantIn(w.want(407, "GET http://ok.test/", "").text, "Basic **********")
}

type peers struct{ *internet.Internet }

func (p peers) Has(name string) bool { return name == "db" }

func (p peers) Dial(ctx context.Context, t rule.Target) (net.Conn, error) {
	return p.Internet.Dial(ctx, "tcp", netip.AddrPortFrom(p.Addr(t.Name), t.Port).String())
}

func TestPeersNeedNoRule(t *testing.T) {
	w := newWorld(t)
	w.net.TCP("db", 5432, internet.Echo)
	w.net.TCP("db", 22, internet.Echo)
	w.start(gateway.Config{Peers: peers{w.net}, Policy: gateway.Policy{Deny: []string{"db:22"}}})
	w.exchange(w.dial("tcp", "db:5432"), "hi", "hi")
	w.wantClosed("db:22")
	w.wantClosed("web:5432")
}

func TestAGuestKeepsItsAddressesAndRulesAcrossGateways(t *testing.T) {
	w := newWorld(t)
	w.net.TCP("ok.test", 7, internet.Echo)
	w.allow()
	w.wantClosed("first.test:7")
	w.must(w.gateway.Allow("ok.test:7"))
	remembered := w.dial("tcp", "ok.test:7").RemoteAddr().String()

	data, err := json.Marshal(w.gateway.State())
	w.must(err)
	var state gateway.State
	w.must(json.Unmarshal(data, &state))
	w.start(gateway.Config{State: &state})
	w.exchange(w.dial("tcp", remembered), "hi", "hi")

	state.Version++
	if _, err := gateway.New(gateway.Config{State: &state}); err == nil {
		t.Error("a newer format was accepted")
	}
}

func TestABurstOfDownloads(t *testing.T) {
	const downloads, size = 2000, 20_000
	w := newWorld(t)
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	var arrived sync.WaitGroup
	arrived.Add(downloads)
	w.net.TCP("ok.test", 7, func(conn net.Conn) {
		arrived.Done()
		arrived.Wait()
		_, _ = io.Copy(conn, bytes.NewReader(content))
	})
	w.allow("ok.test:7")
	addrs, err := w.guest.Resolver("udp", wire.GatewayIP).LookupHost(t.Context(), "ok.test.")
	w.must(err)
	var clients sync.WaitGroup
	for range downloads {
		clients.Go(func() {
			conn, err := w.guest.Dial(t.Context(), "tcp", addrs[0]+":7")
			if err != nil {
				t.Error(err)
				arrived.Done()
				return
			}
			defer conn.Close()
			if got, err := io.ReadAll(conn); err != nil || sha256.Sum256(got) != sha256.Sum256(content) {
				t.Errorf("got %d bytes, %v", len(got), err)
			}
		})
	}
	clients.Wait()
	w.must(w.gateway.Close())
	var received int64
	for _, traffic := range recorded(w, func(e event.Event) *event.Traffic { return e.Traffic }) {
		received += traffic.Received
	}
	if received != downloads*size {
		t.Errorf("%d bytes were counted, want %d", received, downloads*size)
	}
}
