package gateway_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/wire"
)

func TestSRVAndTXTResolveForAllowedNamesAlone(t *testing.T) {
	w := newWorld(t)
	w.start(gateway.Config{Policy: gateway.Policy{Allow: []string{"db.test:27017", "no.test"}, Deny: []string{"no.test"}, Packages: []string{"npm.test"}}})
	for _, network := range []string{"udp", "tcp"} {
		r := w.guest.Resolver(network, wire.GatewayIP)
		if _, servers, err := r.LookupSRV(t.Context(), "mongodb", "tcp", "db.test."); err != nil || servers[0].Target != "server.test." || servers[0].Port != 27017 {
			t.Errorf("SRV over %s: %v, %v", network, servers, err)
		}
		// It is too long for a datagram, after which a resolver asks again by TCP.
		if texts, err := r.LookupTXT(t.Context(), "db.test."); network == "tcp" && (err != nil || texts[0] != strings.Repeat("text", 200)) {
			t.Errorf("TXT over %s: %v, %v", network, texts, err)
		}
		for _, name := range []string{"other.test.", "data.db.test.", "no.test.", "npm.test."} {
			_, _ = r.LookupTXT(t.Context(), name)
			_, _, _ = r.LookupSRV(t.Context(), "mongodb", "tcp", name)
		}
	}
	if asked := slices.Compact(slices.Sorted(slices.Values(w.net.Lookups()))); !slices.Equal(asked, []string{"_mongodb._tcp.db.test", "db.test"}) {
		t.Errorf("the host's resolver was asked for %q", asked)
	}
}
