//go:build linux

package machines

import (
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
)

// serve answers with the sandbox's name on port 8000 of every address, and on 8001 of loopback alone.
const serve = `cat >/tmp/serve.pl <<'END'
use IO::Socket; use IO::Select;
$all = IO::Select->new(map { IO::Socket::INET->new(LocalAddr => $_, Listen => 9) } "0.0.0.0:8000", "127.0.0.1:8001");
fork and exit;
for (;;) { for ($all->can_read) { $c = $_->accept; 1 while <$c> =~ /\S/; print $c "HTTP/1.0 200 OK\r\n\r\nthis is $ARGV[0]"; close $c } }
END
setsid perl /tmp/serve.pl $HOSTNAME >/dev/null 2>&1 </dev/null`

func TestSandboxesOnANetworkReachEachOtherAndNoOthersDo(t *testing.T) {
	outside := internet.InNamespace(t, filepath.Dir(box.Roots()))
	site := outside.Site("ok.test", internet.Text("outside"))
	b := box.New(t)
	db := b.Start("--name", "db", "--network", "back", "--offline")
	api := b.Start("--name", "api", "--network", "Back,front", "--allow", "ok.test")
	web := b.Start("--name", "web", "--network", "front", "--open-network")
	for _, s := range []*box.Sandbox{db, api, web} {
		s.Must(serve)
	}
	refused := func(t *testing.T, s *box.Sandbox, arguments string) {
		t.Helper()
		if r := s.For(t).Sh(get + arguments); r.Status != 7 && r.Status != 22 { // a refused connection, or request
			t.Errorf("%s, curl %s: %v", s.Name, arguments, r)
		}
	}

	t.Run("by name, both ways", func(t *testing.T) {
		want(t, api.For(t).Must(get+"db:8000 web:8000"), "this is db", "this is web")
		want(t, db.For(t).Must(get+"API.jetable.internal:8000"), "this is api")
		wantReceipt(t, b, api, "db", true)
	})
	t.Run("by UDP", func(t *testing.T) {
		db.For(t).Must(`setsid perl -MIO::Socket -e '$s = IO::Socket::INET->new(LocalPort => 5353, Proto => "udp"); fork and exit;
			$s->send(uc) while $s->recv($_, 99)' >/dev/null 2>&1 </dev/null`)
		want(t, api.For(t).Must(`exec 3<>/dev/udp/db/5353; echo hello >&3; timeout 60 head -1 <&3`), "HELLO")
	})
	t.Run("not across a sandbox that is on both networks", func(t *testing.T) {
		refused(t, web, "db:8000")
		refused(t, db, "web:8000")
		wantReceipt(t, b, db, "web", false)
	})
	t.Run("loopback stays private", func(t *testing.T) {
		want(t, db.For(t).Must(get+"localhost:8001"), "this is db")
		refused(t, api, "db:8001")
	})
	t.Run("each keeps its own outside rules", func(t *testing.T) {
		refused(t, db, "https://ok.test")
		db.For(t).Must(`sudo ip route replace default via $(getent ahostsv4 api | head -1 | cut -d' ' -f1) dev eth0 onlink`)
		if r := db.For(t).Sh(get + "--max-time 2 http://ok.test"); r.Status == 0 || site.Arrivals() > 0 {
			t.Errorf("a peer served as a router: %v", r)
		}
		want(t, api.For(t).Must(get+"https://ok.test"), "outside")
	})
	t.Run("a name does not carry the network to its next owner", func(t *testing.T) {
		db.Stop()
		loner := b.For(t).Start("--name", "db")
		loner.Must(serve)
		refused(t, api, "db:8000")
		refused(t, loner, "api:8000")
	})
}
