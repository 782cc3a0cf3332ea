//go:build linux && slow

package network

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
)

func init() { box.Also(box.Tools()) }

// api.test has a secret, so its TLS is opened. ok.test is only allowed.
func TestRealClients(t *testing.T) {
	b, n := setUp(t)
	n.Site("ok.test", internet.Text("ok-reached"))
	api := n.Site("api.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/@v/list"):
			fmt.Fprintln(w, "v1.2.3")
		case strings.HasSuffix(r.URL.Path, ".info"):
			fmt.Fprintln(w, `{"Version":"v1.2.3"}`)
		case strings.HasSuffix(r.URL.Path, ".mod"):
			fmt.Fprintln(w, "module example.test/m")
		case r.URL.Path == "/config.json":
			fmt.Fprintln(w, `{"dl":"https://api.test/dl","api":"https://api.test"}`)
		case r.URL.Path == "/api/v1/crates":
			fmt.Fprintln(w, `{"crates":[{"name":"found","max_version":"1.2.3"}],"meta":{"total":1}}`)
		default:
			fmt.Fprint(w, "api-reached")
		}
	}))
	no := n.Site("no.test", internet.Text("no-reached"))
	s := b.Start("--image", box.ToolsImage, "--allow", "ok.test", "--secret", "TOKEN@api.test")
	step := steps(t, s)

	const urls = " https://ok.test/ https://api.test/ https://no.test/"
	give(t, b, "Fetch.java")
	b.Host("javac --release 11 Fetch.java") // which takes a minute when emulated
	for _, client := range []struct{ name, script string }{
		{"curl, with no variables", `env -i curl -sSv` + urls + ` 2>&1 || true`},
		{"Node, with no variables", `env -i node --liftoff-only -e 'for (const u of process.argv.slice(1)) fetch(u).then(r => r.text()).then(console.log, e => console.log(e.cause))'` + urls},
		{"Python's urllib and requests", `python3 -c '
import sys, urllib.request, requests
assert sys.version_info >= (3, 13)
for url in sys.argv[1:]:
    try: print(urllib.request.urlopen(url).read() == requests.get(url).content and requests.get(url).text)
    except OSError as e: print(e)'` + urls},
		{"a JDK whose own store lacks the authority", `sudo rm /usr/lib/jvm/default-java/lib/security/cacerts
			java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC Fetch` + urls},
	} {
		step(client.name, func(t *testing.T, s *box.Sandbox) {
			wantIn(t, strings.ToLower(s.Must(client.script)), "ok-reached", "api-reached", "refused")
		})
	}
	step("Go, with no variables", func(t *testing.T, s *box.Sandbox) {
		const list = `cd /; env -i HOME=$HOME GOPROXY=https://%s GONOSUMDB=example.test GOFLAGS=-mod=mod go list -m -versions example.test/m`
		wantIn(t, s.Must(fmt.Sprintf(list, "api.test")), "v1.2.3")
		wantFailure(t, s.Sh(fmt.Sprintf(list, "no.test")), "connection refused")
	})
	step("cargo", func(t *testing.T, s *box.Sandbox) {
		wantIn(t, s.Must(`cargo search --index sparse+https://api.test/ found`), `found = "1.2.3"`)
	})
	step("a host without a secret shows its own certificate", func(t *testing.T, s *box.Sandbox) {
		own := n.TLS("ok.test").Certificates[0].Leaf.Issuer.CommonName
		issuer := func(host string) string { return s.Must(`curl -svk https://` + host + ` 2>&1 | grep issuer:`) }
		if !strings.Contains(issuer("ok.test"), own) || strings.Contains(issuer("api.test"), own) {
			t.Errorf("ok.test has %s, and api.test %s", issuer("ok.test"), issuer("api.test"))
		}
	})
	if no.Arrivals() > 0 || slices.Contains(n.Lookups(), "no.test") || len(api.Requests()) == 0 {
		t.Errorf("no.test was reached %d times; looked up: %v", no.Arrivals(), n.Lookups())
	}

	step("PostgreSQL on the host, granted while running, and by name", func(t *testing.T, s *box.Sandbox) {
		postgres(t, n.Addr("db.test").String())
		other := n.TCP("127.0.0.1", 5433, internet.Echo)
		n.TCP("db.test", 25, func(conn net.Conn) { _, _ = io.WriteString(conn, "220 hello\n") })
		const query = `/usr/lib/postgresql/*/bin/psql -U postgres -Atc 'select 6*7' -h `
		wantFailure(t, s.Sh(query+"host.jetable.internal"), "refused")
		b.For(t).Must("allow", "host.jetable.internal:5432", "db.test:5432", "db.test:25")
		if got := s.Must(query + "host.jetable.internal; " + query + "db.test; cat </dev/tcp/db.test/25"); got != "42\n42\n220 hello" {
			t.Errorf("got %q", got)
		}
		if wantFailure(t, s.Sh(`: </dev/tcp/host.jetable.internal/5433`), "refused"); other.Arrivals() > 0 {
			t.Error("a port that was not granted was reached")
		}
	})
}
