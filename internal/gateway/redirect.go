package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"

	"github.com/jetable/jetable/internal/gateway/cache"
	"github.com/jetable/jetable/internal/settings/rule"
	"github.com/jetable/jetable/internal/wire"
)

const maxRedirects = 8

// follow makes a download, and itself fetches what the host redirects it to. So the guest
// gets that one file, and nothing else at its host is opened. No credential goes along.
func (s *session) follow(r *http.Request) (reply *http.Response, hops []cache.Hop, err error) {
	reply, err = s.upstream.RoundTrip(r)
	for at := r.URL; err == nil && isRedirect(reply); {
		next, unclear := at.Parse(reply.Header.Get("Location"))
		t, ok := targetOf(next)
		if unclear != nil || !ok {
			break
		}
		onward := (&http.Request{Method: r.Method, URL: next, Host: next.Host, ProtoMajor: 1, Header: http.Header{"User-Agent": {"jetable"}}}).WithContext(r.Context())
		if at.Scheme == "https" && next.Scheme != "https" {
			_ = reply.Body.Close()
			return nil, nil, refusef("it redirects from HTTPS to plain HTTP, at %s", t)
		} else if len(hops) == 0 && (t == s.target || s.isDownload(t, onward)) { // the client may go there itself, and links in an index start from there
			break
		}
		_ = reply.Body.Close()
		if len(hops) == maxRedirects {
			return nil, nil, errors.New("it redirects too often")
		}
		for _, name := range []string{"Accept", "Accept-Encoding", "Range", "If-Range", "If-None-Match", "If-Modified-Since"} {
			if value := r.Header.Get(name); value != "" {
				onward.Header.Set(name, value)
			}
		}
		at, next.User = next, nil
		hops = append(hops, s.hop(t, next))
		reply, err = s.fetchOnward(t, onward)
	}
	return reply, hops, err
}

func isRedirect(reply *http.Response) bool {
	return slices.Contains([]int{301, 302, 303, 307, 308}, reply.StatusCode) && reply.Header.Get("Location") != ""
}

func targetOf(address *url.URL) (t rule.Target, ok bool) {
	if address == nil {
		return t, false
	}
	t.Port = map[string]uint16{"http": 80, "https": 443}[address.Scheme]
	if port, err := strconv.ParseUint(address.Port(), 10, 16); t.Port == 0 || err != nil && address.Port() != "" {
		return t, false
	} else if err == nil {
		t.Port = uint16(port)
	}
	var err error
	if t.Addr, err = netip.ParseAddr(address.Hostname()); err != nil {
		t.Name, err = rule.Name(address.Hostname())
	}
	return t, err == nil
}

func (s *session) hop(t rule.Target, address *url.URL) cache.Hop {
	hop := cache.Hop{URL: (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path, RawPath: address.RawPath}).String()}
	if added, ok := s.policy.AddHosts[t.Name]; ok {
		hop.Added = added.String()
	}
	return hop
}

// decideRedirect is decide for a host that a package host has named. That stands in for a rule, as a wildcard would.
func (g *Gateway) decideRedirect(t rule.Target) (rule.Verdict, *refusal) {
	v, refused := g.decide(t)
	if refused == nil || refused.remedy == "" || t.Name == wire.HostName {
		return v, refused
	}
	return rule.Verdict{Allowed: true}, g.narrowing.Load().refuses(t, netip.Addr{})
}

// routeOnward judges one hop, by its name, its path and its addresses.
func (g *Gateway) routeOnward(ctx context.Context, t rule.Target, address *url.URL) (route, error) {
	v, refused := g.decideRedirect(t)
	rules, request := g.rules.Load(), rule.Request{Method: http.MethodGet, Path: address.EscapedPath()}
	if by := (rule.Set{Deny: rules.Deny, Open: true}).Request(t, request).DeniedBy; by != "" {
		refused = deniedBy(by)
	} else if !rules.Request(t, request).Allowed { // a rule for part of a private host, or of one that --add-host gives, opens no more of it
		written, _ := rule.ParseAll(g.policy.Allow)
		_, added := g.policy.AddHosts[t.Name]
		if v.Exact = false; t.Name == wire.HostName || added && slices.ContainsFunc(written, func(r rule.Rule) bool { return r.CoversHost(t) }) {
			refused = cmp.Or(refused, refusef("the rules for that host do not allow it"))
		}
	}
	if refused != nil {
		return route{}, refused
	}
	return g.route(ctx, t, v)
}

func (s *session) fetchOnward(t rule.Target, r *http.Request) (*http.Response, error) {
	way, err := s.routeOnward(r.Context(), t, r.URL)
	conn, err := s.connect(r.Context(), t, way, err)
	if refused, ok := errors.AsType[*refusal](err); ok {
		return nil, &refusal{"it redirects to " + t.String() + ": " + refused.reason, refused.remedy}
	} else if err != nil {
		return nil, err
	}
	u := newUpstream(&flow{Gateway: s.Gateway, target: t, serverName: t.Host(), redirected: true}, conn, r.URL.Scheme == "https")
	end := func() {
		u.close()
		_ = conn.Close()
	}
	reply, err := u.RoundTrip(r)
	if err != nil {
		end()
		return nil, err
	}
	reply.Header.Del("Set-Cookie")
	reply.Body = &filteredBody{Reader: reply.Body, closers: []io.Closer{reply.Body}, closed: end}
	return reply, nil
}

// wouldFollow reports whether this sandbox's redirects would lead where another's did.
func (s *session) wouldFollow(ctx context.Context, hops []cache.Hop) bool {
	return !slices.ContainsFunc(hops, func(hop cache.Hop) bool {
		address, _ := url.Parse(hop.URL)
		t, ok := targetOf(address)
		if !ok || s.hop(t, address) != hop {
			return true
		}
		_, err := s.routeOnward(ctx, t, address)
		return err != nil
	})
}
