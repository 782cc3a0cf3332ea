package gateway_test

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/ca"
	"github.com/jetable/jetable/internal/gateway/plug"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/test/fixture/internet"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience is how long a test waits for what should happen at once.
const patience = 20 * time.Second

// A world is a guest, its gateway and an internet, all in this process.
type world struct {
	*testing.T
	net     *internet.Internet
	env     map[string]string
	gateway *gateway.Gateway
	guest   *plug.Guest
	trust   *tls.Config // the guest's
	client  *http.Client

	mu     sync.Mutex
	events []event.Event
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return &world{T: t, net: internet.New(t), env: map[string]string{}}
}

func (w *world) allow(rules ...string) { w.start(gateway.Config{Policy: gateway.Policy{Allow: rules}}) }

// start connects a new guest through a new gateway.
func (w *world) start(cfg gateway.Config) {
	w.Helper()
	var err error
	cfg.CA, err = ca.LoadOrCreate(w.TempDir())
	w.must(err)
	cfg.Events, cfg.System = w, w.net.System(w.env)
	g, err := gateway.New(cfg)
	w.must(err)
	guest, cable, plugErr := plug.New()
	if plugErr != nil {
		w.Fatal(plugErr)
	}
	w.Cleanup(guest.Close)
	served := make(chan error, 1)
	go func() { served <- g.Serve(cable) }()
	w.Cleanup(func() {
		if err := errors.Join(g.Close(), <-served); err != nil {
			w.Error(err)
		}
	})
	w.gateway, w.guest, w.trust = g, guest, &tls.Config{RootCAs: w.net.Roots()}
	w.trust.RootCAs.AppendCertsFromPEM(cfg.CA.PEM())
	w.client = w.newClient(true)
}

func (w *world) newClient(h2 bool) *http.Client {
	transport := &http.Transport{DialContext: w.guest.Dial, TLSClientConfig: w.trust.Clone(), ForceAttemptHTTP2: h2, DisableCompression: true}
	w.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: 3 * patience}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) Record(e event.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.events = append(w.events, e)
}

// recorded returns the events of one kind.
func recorded[E any](w *world, kind func(event.Event) *E) (found []E) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, e := range w.events {
		if part := kind(e); part != nil {
			found = append(found, *part)
		}
	}
	return found
}

func (w *world) decisions() []event.Network {
	return recorded(w, func(e event.Event) *event.Network { return e.Network })
}

// wantRefusal returns the refusal of host whose reason holds the given words.
func (w *world) wantRefusal(host, reason string) event.Network {
	w.Helper()
	all := w.decisions()
	i := slices.IndexFunc(all, func(n event.Network) bool { return !n.Allowed && n.Host == host && strings.Contains(n.Reason, reason) })
	if i < 0 {
		w.Fatalf("no refusal of %s for %q among %+v", host, reason, all)
	}
	return all[i]
}

type reply struct {
	*http.Response
	text string
}

// try makes a request such as "POST https://ok.test/", with headers as names and values.
func (w *world) try(request, body string, headers ...string) (reply, error) {
	method, url, _ := strings.Cut(request, " ")
	r, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	if host := r.Header.Get("Host"); host != "" {
		r.Host = host
	}
	response, err := w.client.Do(r)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return reply{response, string(text)}, err
}

func (w *world) want(status int, request, body string, headers ...string) reply {
	w.Helper()
	r, err := w.try(request, body, headers...)
	if err != nil {
		w.Fatalf("%s: %v; decisions: %+v", request, err, w.decisions())
	}
	if r.StatusCode != status {
		w.Fatalf("%s: status %d, want %d: %s", request, r.StatusCode, status, r.text)
	}
	return r
}

func (w *world) dial(network, address string) net.Conn {
	w.Helper()
	conn, err := w.guest.Dial(w.Context(), network, address)
	w.must(err)
	w.Cleanup(func() { _ = conn.Close() })
	w.must(conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

func (w *world) wantClosed(address string) {
	w.Helper()
	if _, err := w.guest.Dial(w.Context(), "tcp", address); err == nil || !strings.Contains(err.Error(), "refused") {
		w.Fatalf("connecting to %s: %v, want a refused connection", address, err)
	}
}

// exchange sends text, and expects answer.
func (w *world) exchange(conn net.Conn, text, answer string) {
	w.Helper()
	_, err := io.WriteString(conn, text)
	w.must(err)
	got := make([]byte, len(answer))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != answer {
		w.Fatalf("sent %q and got %q, %v; want %q", text, got, err, answer)
	}
}

func (w *world) wantIn(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("%q is missing from %q", part, text)
		}
	}
}

// opened reports whether the certificate that the guest saw was the gateway's.
func (w *world) opened(r reply) bool {
	return r.TLS.PeerCertificates[0].Issuer.CommonName != w.net.TLS("any.test").Certificates[0].Leaf.Issuer.CommonName
}
