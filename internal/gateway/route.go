package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/gateway/egress"
	"github.com/jetable/jetable/internal/settings/rule"
	"github.com/jetable/jetable/internal/wire"
)

// proxiedLookup bounds a lookup that only serves as a check, because a proxy will do its own.
const proxiedLookup = 2 * time.Second

// A route is how a target is reached.
type route struct {
	addrs []netip.Addr // each one checked
	proxy *url.URL
	peer  bool
}

// forwards reports whether requests are handed to the proxy, not tunnelled:
// most proxies refuse CONNECT to port 80.
func (r route) forwards(t rule.Target) bool {
	return r.proxy != nil && t.Port == 80 && strings.HasPrefix(r.proxy.Scheme, "http")
}

// route resolves a target that the rules allow, and drops the addresses that they do not.
func (g *Gateway) route(ctx context.Context, t rule.Target, v rule.Verdict) (route, error) {
	if t.Name == wire.HostName {
		return route{addrs: []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}}, nil
	}
	if addr, ok := g.policy.AddHosts[t.Name]; ok {
		if by := g.rules.Load().Connection(at(t, addr)).DeniedBy; by != "" {
			return route{}, deniedBy(by)
		}
		if refused := g.narrowing.Load().refuses(t, addr); refused != nil {
			return route{}, refused
		}
		return route{addrs: []netip.Addr{addr}}, nil
	}
	var way route
	if !t.UDP {
		way.proxy = g.out.Proxy(t.Host(), t.Port)
	}
	if way.proxy != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, proxiedLookup)
		defer cancel()
	}
	addrs, err := g.out.Resolve(ctx, t.Host())
	if err != nil {
		if way.proxy != nil {
			return way, nil // behind a proxy, outside names often do not resolve
		}
		return route{}, err
	}
	var refused *refusal
	for _, addr := range addrs {
		if r := g.checkAddress(t, v, addr); r != nil {
			refused = r
		} else {
			way.addrs = append(way.addrs, addr)
		}
	}
	// A proxy may pick any of them.
	if refused != nil && (len(way.addrs) == 0 || way.proxy != nil) {
		return route{}, refused
	}
	return way, nil
}

// at is t by address alone.
func at(t rule.Target, addr netip.Addr) rule.Target {
	return rule.Target{Addr: egress.Plain(addr), Port: t.Port, UDP: t.UDP}
}

func (g *Gateway) checkAddress(t rule.Target, v rule.Verdict, addr netip.Addr) *refusal {
	rules, resolved := g.rules.Load(), at(t, addr)
	byAddress := rules.Connection(resolved)
	if byAddress.DeniedBy != "" {
		return deniedBy(byAddress.DeniedBy)
	}
	if refused := g.narrowing.Load().refuses(t, addr); refused != nil {
		return refused
	}
	switch class, block := g.out.Classify(addr); {
	case class == egress.Host && !rules.NamesAddress(resolved, block):
		// No remedy is offered: whoever controls a name could have the user paste one.
		return refusef("it leads to this computer or its link (%s); use --host-port or --add-host if that is meant", addr)
	case class == egress.Private && !v.Exact && !byAddress.Exact:
		return &refusal{"it leads to a private address, which needs a rule for this very host", t.Rule()}
	}
	return nil
}

// connect follows the outcome of route, and records the connection as allowed
// unless that was a refusal. It is recorded before anything is sent.
func (g *Gateway) connect(ctx context.Context, t rule.Target, way route, err error) (net.Conn, error) {
	if _, ok := errors.AsType[*refusal](err); ok {
		return nil, err
	}
	if refused := g.log.allowed(t); refused != nil {
		return nil, refused
	}
	var conn net.Conn
	if err == nil {
		conn, err = g.dial(ctx, t, way)
	}
	switch {
	case err == nil:
		g.log.made(t)
	case ctx.Err() != nil:
		g.log.unreached(t, errors.New("it had not answered when the sandbox stopped, or its rules changed"))
	default:
		g.log.unreached(t, err)
	}
	return conn, err
}

func (g *Gateway) dial(ctx context.Context, t rule.Target, way route) (conn net.Conn, err error) {
	switch {
	case way.peer:
		conn, err = g.dialPeer(ctx, t)
	case t.UDP:
		conn, err = g.out.Direct(ctx, "udp", way.addrs, t.Port)
	case way.proxy == nil:
		conn, err = g.out.Direct(ctx, "tcp", way.addrs, t.Port)
	case way.forwards(t):
		conn, err = g.out.DialProxy(ctx, way.proxy)
	default:
		conn, err = g.out.Tunnel(ctx, way.proxy, t.String())
		// Few proxies carry SSH or a database, and the host's own clients would not ask one to.
		if err != nil && t.Port != 443 && t.Port != 80 && len(way.addrs) > 0 {
			var direct error
			if conn, direct = g.out.Direct(ctx, "tcp", way.addrs, t.Port); direct == nil {
				err = nil
			} else {
				err = fmt.Errorf("%w, and without it: %w", err, direct)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	counted := &countedConn{Conn: conn, log: g.log, tally: g.log.tally(t)}
	if way.forwards(t) {
		return forwardingConn{counted, way.proxy}, nil
	}
	return counted, nil
}

// A forwardingConn leads to a proxy, which must be sent checked HTTP requests and nothing else.
type forwardingConn struct {
	net.Conn
	proxy *url.URL
}
