package egress_test

import (
	"context"
	"io"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/gateway/egress"
	"github.com/jetable/jetable/test/fixture/internet"
)

func dialer(t *testing.T, system egress.System) *egress.Dialer {
	t.Helper()
	d, err := egress.New(system)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestClassify(t *testing.T) {
	d := dialer(t, internet.New(t).System(nil))
	for address, want := range map[string]egress.Class{
		"198.51.100.1": egress.Public, "172.32.0.1": egress.Public, "192.168.1.1": egress.Private, "203.0.113.1": egress.Private,
		internet.OwnAddress: egress.Host, "100.100.100.200": egress.Host, "fd00:ec2::254": egress.Host, "64:ff9b::7f00:1": egress.Host, "fe80::1%eth0": egress.Host,
		"fd00:42::42": egress.Host, "fd00:a9fe:a9fe::1": egress.Host, "fd00:c1::a9fe:a9fe": egress.Host, "fd00:42::43": egress.Private,
	} {
		if got, _ := d.Classify(netip.MustParseAddr(address)); got != want {
			t.Errorf("%s has class %d, want %d", address, got, want)
		}
	}
}

func TestASilentAddressDoesNotHoldUpTheNext(t *testing.T) {
	n := internet.New(t)
	n.TCP("ok.test", 7, internet.Echo)
	system := n.System(nil)
	system.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if strings.HasPrefix(address, "[") {
			<-ctx.Done()
		}
		return n.Dial(ctx, network, address)
	}
	conn, err := dialer(t, system).Direct(t.Context(), "tcp", []netip.Addr{netip.MustParseAddr("2001:db8::1"), n.Addr("ok.test")}, 7)
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.Close()
}

func TestABadProxyIsAnErrorWithoutItsPassword(t *testing.T) {
	for _, value := range []string{"http://me:hunter2%zz@proxy.test", "ftp://me:hunter2@proxy.test"} {
		_, err := egress.New(internet.New(t).System(map[string]string{"HTTPS_PROXY": value}))
		if err == nil || !strings.Contains(err.Error(), "HTTPS_PROXY") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", value, err)
		}
	}
}

func TestATunnelKeepsWhatTheServerSaysFirst(t *testing.T) {
	for scheme, answers := range map[string][]string{
		"http":    {"HTTP/1.1 200 OK\r\n\r\nhello"},
		"socks5h": {"\x05\x00", "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00hello"},
	} {
		n := internet.New(t)
		n.TCP("proxy.test", 1080, func(conn net.Conn) {
			for _, answer := range answers {
				_, _ = conn.Read(make([]byte, 1000))
				_, _ = io.WriteString(conn, answer)
			}
		})
		d := dialer(t, n.System(map[string]string{"all_proxy": scheme + "://proxy.test:1080"}))
		conn, err := d.Tunnel(t.Context(), d.Proxy("ok.test", 22), "ok.test:22")
		if err != nil {
			t.Fatal(scheme, err)
		}
		if got, err := io.ReadAll(conn); string(got) != "hello" {
			t.Errorf("%s: got %q, %v", scheme, got, err)
		}
		_ = conn.Close()
	}
}
