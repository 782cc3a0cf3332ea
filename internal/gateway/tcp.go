package gateway

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"

	"github.com/jetable/jetable/internal/gateway/netstack"
	"github.com/jetable/jetable/internal/settings/rule"
	"github.com/jetable/jetable/internal/wire"
)

// MaxConnections is how many TCP connections a guest may have open.
const MaxConnections = 4096

// A flow is one TCP connection of the guest.
type flow struct {
	*Gateway
	target rule.Target
	guest  *netstack.Conn
	// peer is set when the target is a sandbox on the same private network.
	peer bool
	// serverName is the name that the guest's TLS was opened under.
	serverName string
	// perRequest is set when the rules must see each request, so only HTTP may pass.
	perRequest bool
	// headers are set on each request inside TLS.
	headers http.Header
	// redirected is set for one that the gateway makes of itself, to where a package host has sent it.
	redirected bool
	// refused is set when the connection was accepted only to say why it is not allowed.
	refused *refusal
}

// target says what the guest means by an address.
func (g *Gateway) target(dst netip.AddrPort, udp bool) rule.Target {
	t := rule.Target{Name: g.names.Name(dst.Addr()), Port: dst.Port(), UDP: udp}
	if dst.Addr() == netstack.GatewayAddr {
		t.Name = wire.HostName
	} else if t.Name == "" {
		t.Addr = dst.Addr()
	}
	return t
}

// answersDNS reports whether the gateway poses as the name server at dst. It
// does at any address that no rule names, so a guest's choice of server changes nothing.
func (g *Gateway) answersDNS(dst netip.AddrPort, t rule.Target) bool {
	return dst.Port() == 53 && (dst.Addr() == netstack.GatewayAddr || !g.rules.Load().Connection(t).Exact)
}

// TCP dials before it accepts, so that the guest sees a closed port as closed.
func (g handler) TCP(ctx context.Context, r *netstack.Request) {
	f := &flow{Gateway: g.Gateway, target: g.target(r.Dst, false)}
	f.target, f.peer = g.findPeer(f.target)
	t := f.target
	if r.Open > MaxConnections {
		g.log.refused(t, refusef("the sandbox has %d connections open, which is the limit", MaxConnections))
		return
	}
	if !f.peer && g.answersDNS(r.Dst, t) {
		if conn, err := r.Accept(); err == nil {
			g.names.Serve(conn)
		}
		return
	}

	ctx, done := g.whileAllowed(ctx, t)
	defer done()
	f.headers = g.narrowing.Load().headersFor(t)
	upstream, err := f.admit(ctx)
	if refused, ok := errors.AsType[*refusal](err); ok {
		g.log.refused(t, refused)
		// HTTP can be told why. Any other client gets a refused connection.
		if t.Port != 80 && (t.Port != 443 || !g.policy.Inspect) {
			return
		}
		f.refused = refused
	} else if err != nil {
		return
	}
	if upstream != nil {
		defer upstream.Close()
		defer context.AfterFunc(ctx, func() { _ = upstream.Close() })()
	}
	if f.guest, err = r.Accept(); err != nil {
		return
	}
	if f.refused == nil && (f.peer || t.Name == wire.HostName && !f.opens()) {
		f.splice(f.guest, upstream, nil) // no other site can hide behind these names
		return
	}
	f.dispatch(ctx, f.guest, upstream, false)
}

// admit decides, records an allowed connection, and makes it.
func (f *flow) admit(ctx context.Context) (net.Conn, error) {
	if f.peer {
		if refused := f.decidePeer(f.target); refused != nil {
			return nil, refused
		}
		return f.connect(ctx, f.target, route{peer: true}, nil)
	}
	v, refused := f.decide(f.target)
	if refused != nil {
		return nil, refused
	}
	f.perRequest = v.PerRequest || slices.Contains(f.policy.ModelHosts, f.target.Name)
	if f.meter.MustSee(f.target.Name) && !f.opens() {
		return nil, refusef("a spending limit is set, and only calls with a brokered API key can be metered; give the key, or add --inspect")
	}
	way, err := f.route(ctx, f.target, v)
	return f.connect(ctx, f.target, way, err)
}

// opens reports whether TLS to the target is opened.
func (f *flow) opens() bool {
	return f.perRequest || len(f.headers) > 0 || len(f.secretsFor(f.target)) > 0 || f.renewsLogin() || f.keptForUser(f.target) || f.policy.Inspect && f.target.Name != wire.HostName
}

func (f *flow) renewsLogin() bool { return f.target.Port == 443 && f.login.Concerns(f.target.Name) }

// web reports whether the target's port is one where many sites share an address.
func (f *flow) web() bool { return f.target.Port == 80 || f.target.Port == 443 }

// checkName judges the name that a TLS greeting or a Host header gives.
func (f *flow) checkName(where, text string) *refusal {
	t := f.target
	if addr, err := netip.ParseAddr(text); text == "" || err == nil && addr == t.Addr {
		return nil
	}
	name, err := rule.Name(text)
	if err != nil || t.Name != "" && name != t.Name {
		return refusef("the %s names another host, %.80q", where, text)
	}
	if t.Name != "" {
		return nil
	}
	// An allowed address serves any name, but is no way round a name's own rules.
	t.Name = name
	if v := f.rules.Load().Connection(t); v.DeniedBy != "" {
		return deniedBy(v.DeniedBy)
	} else if v.PerRequest && !f.perRequest {
		return refusef("%s has rules for its requests; connect to it by name", name)
	}
	return nil
}
