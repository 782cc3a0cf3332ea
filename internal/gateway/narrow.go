package gateway

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/jetable/jetable/internal/settings/rule"
)

// A Narrowing is a server's client's own say over its sandbox. It only takes
// away from the Policy: what passes must pass both. Its JSON form holds the
// headers' values.
type Narrowing struct {
	// Allow has addresses, CIDRs, names and *.names, and beats Deny, which has addresses and CIDRs.
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
	// Offline denies all that Allow does not name. So does a Deny of 0.0.0.0/0.
	Offline bool `json:"offline,omitempty"`
	// Headers are set on requests inside TLS. They are by name or *.name, and then by header.
	Headers map[string]map[string]string `json:"headers,omitempty"`
}

// MaxNarrowing bounds the entries of a Narrowing, all together.
const MaxNarrowing = 1000

// narrowed is a Narrowing that has been checked. A nil one takes nothing away.
type narrowed struct {
	allow, deny []rule.Rule
	offline     bool
	headers     map[string]http.Header
}

func isEverything(entry string) bool { return strings.TrimSpace(entry) == "0.0.0.0/0" }

// Check returns the error that Narrow would give for n.
func (n Narrowing) Check() error {
	_, err := n.compile()
	return err
}

func (n Narrowing) compile() (c *narrowed, err error) {
	if len(n.Allow)+len(n.Deny)+len(n.Headers) > MaxNarrowing {
		return nil, fmt.Errorf("there are more than %d network rules", MaxNarrowing)
	}
	c = &narrowed{offline: n.Offline || slices.ContainsFunc(n.Deny, isEverything)}
	if c.allow, err = parseHosts(n.Allow); err != nil {
		return nil, err
	}
	if c.deny, err = parseHosts(n.Deny); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(c.deny, func(r rule.Rule) bool { return !r.IsBlock() }); i >= 0 {
		return nil, fmt.Errorf("cannot deny %s: only addresses and CIDRs can be; deny 0.0.0.0/0, and allow the names that are needed", c.deny[i])
	}
	if slices.ContainsFunc(n.Allow, isEverything) {
		c.offline, c.deny = false, nil
	}
	c.headers, err = parseHeaders(n.Headers)
	return c, err
}

func parseHosts(texts []string) ([]rule.Rule, error) {
	rules, err := rule.ParseAll(texts)
	if i := slices.IndexFunc(rules, func(r rule.Rule) bool { return r.HasPort() || r.PerRequest() }); err == nil && i >= 0 {
		err = fmt.Errorf("bad rule %q: give a name, *.name, address or CIDR, with no port or path", rules[i])
	}
	return rules, err
}

// Exceeds returns the first host that n allows and that p gives nothing of, or "".
func (n Narrowing) Exceeds(p Policy) string {
	set, _ := p.compile(nil) // one that is faulty gives nothing
	for _, text := range n.Allow {
		wanted, err := rule.Parse(text)
		if err != nil || isEverything(text) {
			continue
		}
		forbidden := slices.ContainsFunc(set.Deny, func(r rule.Rule) bool { return !r.HasPort() && r.Overrules(wanted) })
		if forbidden || !set.Open && !slices.ContainsFunc(set.Allow, wanted.SharesHost) {
			return wanted.String()
		}
	}
	return ""
}

func covers(rules []rule.Rule, t rule.Target) bool {
	return slices.ContainsFunc(rules, func(r rule.Rule) bool { return r.CoversHost(t) })
}

// refuses judges t, which leads to addr if that is known. Offline, a name that
// is not allowed is refused before any lookup, which could carry data out.
func (n *narrowed) refuses(t rule.Target, addr netip.Addr) *refusal {
	if n == nil || covers(n.allow, t) {
		return nil
	}
	resolved := at(t, addr)
	if n.offline || covers(n.deny, t) || covers(n.deny, resolved) && !covers(n.allow, resolved) {
		return refusef("the sandbox's own network rules deny it")
	}
	return nil
}

// treatsAlike reports whether a connection that n let through may go on under next.
func (n *narrowed) treatsAlike(next *narrowed, t rule.Target) bool {
	if next.refuses(t, netip.Addr{}) != nil || !maps.EqualFunc(n.headersFor(t), next.headersFor(t), slices.Equal) {
		return false
	}
	same := func(a, b rule.Rule) bool { return a.String() == b.String() }
	// The address that a name led to is not kept, so it may be any that is newly denied.
	return t.Name == "" || len(next.deny) == 0 || covers(next.allow, t) ||
		slices.EqualFunc(n.deny, next.deny, same) && slices.EqualFunc(n.allow, next.allow, same)
}

// narrowable are the connections that a new Narrowing may have to end.
type narrowable struct {
	mu   sync.Mutex
	ends map[*rule.Target]context.CancelFunc
}

// Narrow replaces the Narrowing that the gateway started with, and ends the
// connections that it would refuse, or give other headers.
func (g *Gateway) Narrow(n Narrowing) error {
	next, err := n.compile()
	if err != nil {
		return err
	}
	g.narrowable.mu.Lock()
	defer g.narrowable.mu.Unlock()
	before := g.narrowing.Swap(next)
	for t, end := range g.narrowable.ends {
		if !before.treatsAlike(next, *t) {
			end()
		}
	}
	return nil
}

// whileAllowed returns a context that Narrow can end. It must come before the connection is judged.
func (g *Gateway) whileAllowed(ctx context.Context, t rule.Target) (_ context.Context, done func()) {
	if g.narrowing.Load() == nil {
		return ctx, func() {}
	}
	ctx, end := context.WithCancel(ctx)
	n := &g.narrowable
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.ends == nil {
		n.ends = map[*rule.Target]context.CancelFunc{}
	}
	n.ends[&t] = end
	return ctx, func() {
		end()
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.ends, &t)
	}
}
