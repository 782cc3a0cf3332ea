package gateway

import (
	"bytes"
	"context"
	"net/netip"
	"regexp"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/jetable/jetable/internal/gateway/names"
	"github.com/jetable/jetable/internal/gateway/netstack"
	"github.com/jetable/jetable/internal/settings/rule"
	"github.com/jetable/jetable/internal/wire"
)

const (
	// maxLookups is how many questions of a guest the host's resolver may have at once.
	maxLookups = 16
	lookupTime = 4 * time.Second
)

// service is what may stand before an allowed name in a question for SRV records (RFC 6335).
var service = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^_[a-z0-9-]{1,15}\._(tcp|udp|tls)\.`) })

// mayAskAbout reports whether the sandbox may connect to a name, on some port. A question about any other would carry data out.
func (g *Gateway) mayAskAbout(name string) bool {
	rules, host := g.rules.Load(), rule.Target{Name: name}
	covers := func(r rule.Rule) bool { return r.CoversHost(host) }
	denied := slices.ContainsFunc(rules.Deny, func(r rule.Rule) bool { return covers(r) && !r.PerRequest() && !r.HasPort() })
	return !denied && name != wire.HostName && (rules.Open || slices.ContainsFunc(rules.Allow, func(r rule.Rule) bool { return covers(r) && !r.PerRequest() })) &&
		g.narrowing.Load().refuses(rule.Target{Name: name, Port: 443}, netip.Addr{}) == nil
}

// records asks the host's resolver for the SRV or TXT records of an allowed name.
func (g *Gateway) records(name string, kind dnsmessage.Type) (found []dnsmessage.ResourceBody) {
	if !g.mayAskAbout(name) && (kind != dnsmessage.TypeSRV || !g.mayAskAbout(service().ReplaceAllString(name, ""))) {
		return nil
	}
	ctx, cancel := context.WithTimeout(g.ctx, lookupTime)
	defer cancel()
	if kind == dnsmessage.TypeTXT {
		texts, _ := g.out.Resolver.LookupTXT(ctx, name+".")
		for _, text := range texts {
			record := &dnsmessage.TXTResource{}
			for part := range slices.Chunk([]byte(text), 255) {
				record.TXT = append(record.TXT, string(part))
			}
			found = append(found, record)
		}
		return found
	}
	_, servers, _ := g.out.Resolver.LookupSRV(ctx, "", "", name+".")
	for _, s := range servers {
		if target, err := dnsmessage.NewName(s.Target); err == nil {
			found = append(found, &dnsmessage.SRVResource{Priority: s.Priority, Weight: s.Weight, Port: s.Port, Target: target})
		}
	}
	return found
}

// answerDNS does not hold up the guest's other packets while the host's resolver is asked.
func (g *Gateway) answerDNS(flow netstack.Flow, query []byte) {
	answer := func(query []byte) {
		if reply := g.names.Answer(query); reply != nil {
			flow.Reply(reply)
		}
	}
	if !names.Waits(query) {
		answer(query)
		return
	}
	select {
	case g.lookups <- struct{}{}:
		query = bytes.Clone(query)
		g.running.Go(func() {
			answer(query)
			<-g.lookups
		})
	default: // the guest asks again
	}
}
