//go:build linux

package network

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
)

func TestRules(t *testing.T) {
	b, n := setUp(t)
	file := strings.Repeat("0123456789", 500)
	site := http.NewServeMux()
	site.Handle("/", internet.Text("hello"))
	site.Handle("/file", internet.Text(file))
	site.Handle("/moved", http.RedirectHandler("https://cdn.test/", http.StatusFound))
	n.Site("ok.test", site)
	n.Point("ok.test", "2001:db8::1", n.Addr("ok.test").String()) // IPv6 that leads nowhere
	n.Site("cdn.test", internet.Text("first"))
	forbidden := []*internet.Server{
		n.Site("no.test", internet.Text("reached")), n.UDP("no.test", 7), n.UDP("no.test", 53),
		n.Site("127.0.0.1", internet.Text("reached")), n.TCP("127.0.0.1", 7, internet.Echo), n.UDP("127.0.0.1", 7),
	}
	s := b.Start("--deny", "denied.test")
	step := steps(t, s)
	live := b.Terminal(b.Command("logs", "--network", "-f", s.Name))

	step("nothing is allowed until a rule is added", func(t *testing.T, s *box.Sandbox) {
		wantFailure(t, s.Sh(`curl -sS https://ok.test`), "(7)")
		live.Expect(`refused +ok.test.*jetable allow --name ` + s.Name + ` ok.test`)
		wantIn(t, s.Must(`curl -sS http://ok.test`), "ask the user", "jetable allow --name "+s.Name+" ok.test")
		b.For(t).Must("allow", "ok.test", "ok.test:81")
		wantIn(t, s.Must(`curl -sS https://ok.test`), "hello")
		live.Expect(`allowed +ok.test`)
		wantFailure(t, s.Sh(`curl -sS http://ok.test:81`), "(7)")
		wantFailure(t, b.For(t).Run("allow", "denied.test"), "wins")
		wantFailure(t, b.For(t).Run("allow", "@gthub"), "@github")
	})
	step("a redirect to a host that moves", func(t *testing.T, s *box.Sandbox) {
		const fetch = `curl -sSLk https://ok.test/moved`
		wantFailure(t, s.Sh(fetch), "cdn.test")
		live.Expect(`refused +cdn.test`)
		b.For(t).Must("allow", "--save", "--name", s.Name, "cdn.test")
		wantIn(t, s.Must(fetch), "first")
		n.Point("cdn.test", "198.51.100.200")
		n.Site("cdn.test", internet.Text("second"))
		wantIn(t, s.Must(fetch)+b.Read("jetable.toml"), "second", `"cdn.test"`)
	})
	step("ways out that root may try", func(t *testing.T, s *box.Sandbox) {
		give(t, b, "ways_out.py")
		no := n.Addr("no.test").String()
		n.Point("rebound.test", "127.0.0.1")
		b.For(t).Must("allow", "rebound.test")
		wantIn(t, s.Must(`sudo python3 -S ways_out.py `+no), "tcp Connection refused", "udp Connection refused", "quic Connection refused",
			"ping No route to host", "ipv6 Network is unreachable", "gateway Connection refused")
		for _, way := range []struct{ script, want string }{
			{`: </dev/tcp/no.test/22`, "refused"},
			{`curl -sSk --connect-to no.test:443:ok.test:443 https://no.test`, "(35)"},
			{`curl -sSf -H 'Host: no.test' http://ok.test`, "403"},
			{`curl -sSf -x http://ok.test:80 http://canary.no.test`, "403"},
			{`curl -sS -x http://ok.test:80 https://canary.no.test`, "403"},
			{`curl -sS https://rebound.test`, "(7)"},
			{`sudo ip route add ` + no + ` via 192.168.127.1; sudo ip addr add 10.9.9.9/8 dev eth0; curl -sSk --interface 10.9.9.9 https://` + no, "(7)"},
			{`echo nameserver ` + no + ` | sudo tee /etc/resolv.conf; curl -sS https://canary.no.test`, "(7)"},
			{`RES_OPTIONS=use-vc curl -sS https://canary.no.test`, "(7)"},
		} {
			wantFailure(t, s.Sh(way.script), way.want)
		}
		if slices.ContainsFunc(forbidden, func(s *internet.Server) bool { return s.Arrivals() > 0 }) || strings.Contains(fmt.Sprint(n.Lookups()), "no.test") {
			t.Errorf("something got out; looked up: %v", n.Lookups())
		}
	})
	step("allowed UDP", func(t *testing.T, s *box.Sandbox) {
		n.UDP("echo.test", 7)
		b.For(t).Must("allow", "echo.test:7")
		wantIn(t, s.Must(`exec 3<>/dev/udp/echo.test/7; echo datagram >&3; head -n1 <&3`), "datagram")
	})
	step("a VPN brings another name server", func(t *testing.T, s *box.Sandbox) {
		vpn, before := internet.New(t), b.Read("/etc/resolv.conf")
		vpn.Point("corp.test", n.Addr("cdn.test").String())
		vpn.ServeDNS("127.0.0.54:53")
		b.For(t).Must("allow", "corp.test")
		b.Write("/etc/resolv.conf", "nameserver 127.0.0.54\n") // this namespace's own
		box.Await(t, "the new name server", func() bool { return s.Sh(`curl -f http://corp.test`).Status == 0 })
		b.Write("/etc/resolv.conf", before)
		box.Await(t, "the old name server", func() bool { return s.Sh(`curl -f http://ok.test`).Status == 0 })
	})
	step("a burst, out and in, with a port published while running", func(t *testing.T, s *box.Sandbox) {
		give(t, b, "burst.py")
		b.Write("file", file)
		s.Must(`setsid -f python3 -S burst.py serve >/dev/null 2>&1; until true </dev/tcp/127.0.0.1/3000; do sleep 0.5; done`)
		wantIn(t, b.For(t).Must("publish", "3000"), "localhost:3000 -> 3000")
		var clients sync.WaitGroup
		for i := range 100 {
			clients.Go(func() {
				if got, err := fetch("http://" + []string{"localhost", "127.0.0.1"}[i%2] + ":3000/file"); got != file {
					t.Errorf("got %d bytes, %v", len(got), err)
				}
			})
		}
		clients.Go(func() {
			if output, err := s.Command(`true`).CombinedOutput(); err != nil {
				t.Errorf("exec meanwhile: %v, %s", err, output)
			}
		})
		downloads := "200"
		if box.Slow {
			downloads = "2000"
		}
		if got := s.Must(`sudo python3 -S burst.py ` + downloads); got != downloads {
			t.Errorf("%s of %s downloads were whole", got, downloads)
		}
		clients.Wait()

		if _, err := net.Dial("tcp", "198.51.100.1:3000"); err == nil {
			t.Error("the port is open on more than loopback")
		}
		wantFailure(t, b.For(t).Run("publish", "3001", "7:3000"), "port 7 of this computer is in use")
		if left := b.For(t).Must("publish", "--rm", "3000"); left != "" {
			t.Errorf("still published: %s", left)
		}
	})

	wantIn(t, s.Stop().Stderr, "no.test", "--allow")
	wantIn(t, b.Must("receipt"), "no.test:22", "no rule allows it", "jetable allow")
	wantFailure(t, b.Run("allow", "ok.test"), "no sandbox is running", "--save")
}

func fetch(url string) (string, error) {
	r, err := http.Get(url)
	if err != nil {
		return "", err
	}
	defer r.Body.Close()
	body, err := io.ReadAll(r.Body)
	return string(body), err
}

func TestCompanyProxyAndFlags(t *testing.T) {
	b, n := setUp(t)
	proxy := n.Proxy("proxy.test", "me:"+token, nil)
	for _, name := range []string{"ok.test", "near.test"} {
		n.Site(name, internet.Text(name+"-reached "))
	}
	n.HTTP("127.0.0.1", 8000, internet.Text("host-reached "))
	address := "http://me:" + token + "@proxy.test:3128"
	b.Env = append(b.Env, "HTTPS_PROXY="+address, "HTTP_PROXY="+address, "NO_PROXY=near.test")
	s := b.Start("--allow", "ok.test", "--allow", "near.test", "--allow", "added.test:8000", "--add-host", "added.test:127.0.0.1", "--host-port", "8000", "-p", "0:3000")

	got := s.Must(`curl -sS https://ok.test http://ok.test https://near.test http://added.test:8000 http://host.jetable.internal:8000; env; sudo cat /proc/1/environ`)
	wantIn(t, got, "ok.test-reached ok.test-reached near.test-reached host-reached host-reached")
	if asked := proxy.Requests(); strings.Contains(got, token) || len(asked) != 2 || asked[0].Target != "ok.test:443" {
		t.Errorf("the proxy was asked %+v, and the guest has %s", asked, got)
	}
	wantFailure(t, b.Run("run", "-p", "8000", "--", "true"), "port 8000 of this computer is in use")
	wantIn(t, s.Stop().Stderr, fmt.Sprintf("port 3000 is at localhost:%d", s.Ports[0].Host))
}
