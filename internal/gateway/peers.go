package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/gateway/netstack"
	"github.com/jetable/jetable/internal/settings/rule"
	"github.com/jetable/jetable/internal/wire"
)

const (
	// MaxInbound is how many connections and UDP flows to a guest may be open.
	MaxInbound = 1024
	// inboundPatience is how long the guest has to answer one.
	inboundPatience = 30 * time.Second
)

// Peers are the other sandboxes of a private network. Their names need no rule.
// The guest chooses the names, which are single labels as rule.Name returns them.
type Peers interface {
	Has(name string) bool
	// Dial leads to the peer's DialGuest, or for UDP to the Serve of its OpenFlow.
	Dial(ctx context.Context, t rule.Target) (net.Conn, error)
}

// sandboxName returns the sandbox that a host name would mean: NAME or NAME.jetable.internal.
func sandboxName(host string) (name string, ok bool) {
	name = strings.TrimSuffix(host, "."+wire.Domain)
	return name, name != "" && host != wire.HostName && !strings.Contains(name, ".")
}

// findPeer reports whether t is a peer, and if so gives it the peer's short name. Ask once for
// a connection: sandboxes come and go, and it must not be admitted as one kind and relayed as the other.
func (g *Gateway) findPeer(t rule.Target) (rule.Target, bool) {
	name, ok := sandboxName(t.Name)
	if ok = ok && g.peers != nil && g.peers.Has(name); ok {
		t.Name = name
	}
	return t, ok
}

// decidePeer is decide for a peer. Only deny rules have a say.
func (g *Gateway) decidePeer(short rule.Target) *refusal {
	rules, long := rule.Set{Deny: g.rules.Load().Deny, Open: true}, short
	long.Name += "." + wire.Domain
	for _, t := range []rule.Target{short, long} {
		if v := rules.Connection(t); v.DeniedBy != "" {
			return deniedBy(v.DeniedBy)
		} else if v.PerRequest || !v.Allowed {
			return refusef("a deny rule is about its requests, and requests between sandboxes are not read")
		}
	}
	return nil
}

func (g *Gateway) dialPeer(ctx context.Context, t rule.Target) (net.Conn, error) {
	conn, err := g.peers.Dial(ctx, t)
	if t.UDP && err == nil {
		conn = datagramConn{conn}
	}
	return conn, err
}

// missesPeer reports whether t, which no rule allows, looks meant for a sandbox.
func (g *Gateway) missesPeer(t rule.Target) bool {
	_, ok := sandboxName(t.Name)
	return ok && g.peers != nil
}

// inbound is the way to the guest, on the link that is being served.
type inbound struct {
	mu     sync.Mutex
	dialer *netstack.Dialer
	open   int
	flows  map[netstack.Flow]chan []byte // where the guest's UDP answers go
	turn   uint16                        // chooses the next flow's source port
}

// Plugged notes the newest link.
func (g handler) Plugged(d *netstack.Dialer) {
	g.inbound.mu.Lock()
	defer g.inbound.mu.Unlock()
	g.inbound.dialer = d
}

// DialGuest connects to a port of the guest's network address; its loopback is
// out of reach. The guest sees the address that its lookups give for the peer
// called from, or the gateway's if from is empty.
func (g *Gateway) DialGuest(ctx context.Context, from string, port uint16) (*InboundConn, error) {
	dialer, err := g.inbound.reserve()
	if err != nil {
		return nil, err
	}
	source := netstack.GatewayAddr
	if from != "" {
		source = g.names.Addr(from)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, inboundPatience, fmt.Errorf("it does not answer on port %d", port))
	defer cancel()
	conn, err := dialer.Dial(ctx, source, port)
	if err == nil {
		return &InboundConn{conn, sync.OnceFunc(g.inbound.release)}, nil
	}
	g.inbound.release()
	if errors.Is(err, netstack.ErrRefused) {
		err = fmt.Errorf("nothing listens on its port %d; a server must listen on 0.0.0.0, not only on localhost", port)
	}
	return nil, err
}

func (in *inbound) reserve() (*netstack.Dialer, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch {
	case in.dialer == nil:
		return nil, netstack.ErrUnplugged
	case in.open >= MaxInbound:
		return nil, fmt.Errorf("it has %d connections coming in, which is the limit", MaxInbound)
	}
	in.open++
	return in.dialer, nil
}

func (in *inbound) release() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.open--
}

// An InboundConn leads to the guest.
type InboundConn struct {
	net.Conn
	release func()
}

// CloseWrite tells the guest that no more will come.
func (c *InboundConn) CloseWrite() error { return closeWrite(c.Conn) }

// Close ends the connection.
func (c *InboundConn) Close() error {
	c.release()
	return c.Conn.Close()
}
