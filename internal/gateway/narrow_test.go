package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/test/fixture/internet"
)

func TestANarrowingNeverWidensThePolicy(t *testing.T) {
	w := newWorld(t)
	beyond := w.net.Site("beyond.test", internet.Text("beyond"))
	w.net.Site("ok.test", internet.Text("ok"))
	policy, n := gateway.Policy{Allow: []string{"ok.test"}}, gateway.Narrowing{
		Allow: []string{"ok.test", "beyond.test", "0.0.0.0/0"}, Headers: map[string]map[string]string{"beyond.test": {"X-Key": "value"}},
	}
	w.start(gateway.Config{Policy: policy, Narrowing: &n})
	w.want(200, "GET https://ok.test/", "")
	w.wantClosed("beyond.test:443")
	if r := w.want(403, "GET http://beyond.test/", ""); strings.Contains(r.text, "jetable allow") || beyond.Arrivals() > 0 {
		t.Error(r.text, beyond.Arrivals())
	}
	if host := n.Exceeds(policy); host != "beyond.test" {
		t.Error(host)
	}
	if host := n.Exceeds(gateway.Policy{OpenNetwork: true, Deny: []string{"ok.test", "beyond.test:22"}}); host != "ok.test" {
		t.Error(host)
	}
}

func TestANarrowingsAllowBeatsItsDeny(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a.test", "b.test", "c.test"} {
		w.net.Site(name, internet.Text(name))
	}
	w.start(gateway.Config{Policy: gateway.Policy{OpenNetwork: true}, Narrowing: &gateway.Narrowing{Allow: []string{"a.test"}, Deny: []string{"0.0.0.0/0"}}})
	w.want(200, "GET https://a.test/", "")
	w.wantClosed("b.test:443")
	w.wantClosed(w.net.Addr("b.test").String() + ":443")
	if slices.Contains(w.net.Lookups(), "b.test") {
		t.Error("a name that is denied was looked up")
	}

	w.must(w.gateway.Narrow(gateway.Narrowing{Allow: []string{"a.test", w.net.Addr("b.test").String()}, Deny: []string{"198.51.100.0/24"}}))
	w.want(200, "GET https://a.test/", "")
	w.want(200, "GET https://b.test/", "")
	w.wantClosed("c.test:443")
}

func TestANewNarrowingEndsWhatItWouldRefuse(t *testing.T) {
	w := newWorld(t)
	w.net.TCP("stays.test", 7, internet.Echo)
	w.net.TCP("goes.test", 7, internet.Echo)
	w.start(gateway.Config{Policy: gateway.Policy{OpenNetwork: true}, Narrowing: &gateway.Narrowing{}})
	stays, goes := w.dial("tcp", "stays.test:7"), w.dial("tcp", "goes.test:7")
	w.exchange(stays, "one\n", "one\n")
	w.exchange(goes, "one\n", "one\n")
	w.must(w.gateway.Narrow(gateway.Narrowing{Allow: []string{"stays.test"}, Deny: []string{"198.51.100.0/24"}}))
	if _, err := io.ReadAll(goes); err != nil && !strings.Contains(err.Error(), "reset") {
		t.Error(err)
	}
	w.exchange(stays, "two\n", "two\n")
}

func TestInjectedHeadersNeverReachTheGuest(t *testing.T) {
	w := newWorld(t)
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Seen", r.Header.Get("Authorization"))
		fmt.Fprint(w, "key="+strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	})
	exact, deep, apex := w.net.Site("api.x.test", echo), w.net.Site("a.b.x.test", echo), w.net.Site("x.test", echo)
	w.start(gateway.Config{Policy: gateway.Policy{OpenNetwork: true}, Narrowing: &gateway.Narrowing{Headers: map[string]map[string]string{
		"API.x.test": {"authorization": "Bearer exact-secret"}, "*.x.test": {"Authorization": "Bearer wild-secret", "X-More": "more"},
	}}})
	if r := w.want(200, "GET https://api.x.test/", "", "Authorization", "the guest's"); strings.Contains(r.text+r.Header.Get("X-Seen"), "secret") {
		t.Error(r.text, r.Header)
	}
	w.want(200, "GET https://a.b.x.test/", "")
	w.want(200, "GET https://x.test/", "")
	w.want(403, "TRACE https://api.x.test/", "")
	sent := func(s *internet.Server) string {
		return strings.Join(s.Last().Header["Authorization"], ",") + "|" + s.Last().Header.Get("X-More")
	}
	if got := []string{sent(exact), sent(deep), sent(apex)}; !slices.Equal(got, []string{"Bearer exact-secret|", "Bearer wild-secret|more", "|"}) {
		t.Error(got)
	}
	if w.want(200, "GET http://api.x.test/", ""); sent(exact) != "|" {
		t.Error("a header was sent without TLS")
	}
}

func TestFaultyNarrowingsAreRefused(t *testing.T) {
	header := func(host, name, value string) gateway.Narrowing {
		return gateway.Narrowing{Headers: map[string]map[string]string{host: {name: value}}}
	}
	for words, n := range map[string]gateway.Narrowing{
		"only addresses": {Deny: []string{"example.test"}},
		"no port":        {Allow: []string{"example.test:22"}},
		"more than 1000": {Allow: make([]string, gateway.MaxNarrowing+1)},
		"no address":     header("10.0.0.1", "X-Key", "value"),
		"cannot be set":  header("a.test", "x-http-method-override", "DELETE"),
		"line break":     header("a.test", "X-Key", "a\r\nHost: b.test"),
		"65536 bytes":    header("a.test", "X-Key", strings.Repeat("a", 1<<16)),
	} {
		if err := n.Check(); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: %v", words, err)
		}
	}
}
