package menu

import (
	"slices"
	"testing"

	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/host/printable"
)

func FuzzListening(f *testing.F) {
	f.Add("  sl  local_address rem_address   st\n   0: 0100007F:1F90 00000000:0000 0A 0\n   1: 0100007F:1F91 0100007F:1F90 01 0\n")
	f.Fuzz(func(t *testing.T, tables string) {
		if ports := listening(tables); !slices.IsSorted(ports) || slices.Contains(ports, 0) {
			t.Errorf("got %v", ports)
		}
	})
}

func FuzzLink(f *testing.F) {
	f.Add("https://a.test/?redirect_uri=http://localhost:1455/")
	f.Add(`http://a.test\@127.1:0/`)
	f.Fuzz(func(t *testing.T, link string) {
		if address, ok := event.ParseLink(link); ok && (printable.Line(link) != link || link[0]|0x20 != 'h' || address.Hostname() == "localhost" && localPort(address) == 0) {
			t.Errorf("%q was taken", link)
		}
	})
}

func TestNoSpellingOfLocalhostLeadsToThisComputer(t *testing.T) {
	for _, host := range []string{"127.1", "2130706433", "0x7f.0.0.1", "127.0.0.01", "0", "[::ffff:0.0.0.0]", "[::1]", "LocalHost.", "a.localhost", "%EF%BD%8Cocalhost"} {
		link := "http://" + host + ":8080/;x"
		if address, ok := event.ParseLink(link); ok && localPort(address) != 8080 {
			t.Errorf("%s is opened as it is", link)
		}
		signIn, _ := event.ParseLink("https://a.test/?redirect_uri=" + link)
		if port, clear := callbackPort(signIn); clear && port != 8080 {
			t.Errorf("a sign-in returns to %s", link)
		}
	}
}
