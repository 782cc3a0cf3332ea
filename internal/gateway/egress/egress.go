// Package egress is how the gateway reaches the outside: the host's resolver,
// its addresses and its company proxy. It decides nothing, but tells the gateway
// what it needs to. Names are distrusted, and so is what they resolve to: the
// gateway checks addresses, and then has those very addresses dialled.
package egress

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/gateway/ca"
)

const (
	// Timeout bounds a lookup, or an attempt to connect.
	Timeout = 30 * time.Second
	// stagger is the head start that each address has on the next (RFC 8305).
	stagger = 250 * time.Millisecond
	// maxAddresses bounds how many of a name's addresses are tried.
	maxAddresses = 16
)

// A Resolver looks names up, as a net.Resolver does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
	LookupSRV(ctx context.Context, service, proto, name string) (string, []*net.SRV, error)
	LookupTXT(ctx context.Context, name string) ([]string, error)
}

// System is what a Dialer uses of the host. A nil field means the real thing.
type System struct {
	Resolver Resolver
	// Dial is only ever given an IP address and a port.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Getenv gives HTTPS_PROXY and its kin.
	Getenv func(string) string
	// Interfaces lists the host's own addresses.
	Interfaces func() ([]net.Addr, error)
	// Roots returns the authorities that servers are verified against. It is called once, when needed.
	Roots func() *x509.CertPool
}

// A Dialer makes connections from the host. It caches no lookup, so it follows a change of network.
type Dialer struct {
	System
	proxies proxies

	mu      sync.Mutex
	own     []netip.Prefix
	ownRead time.Time
}

// New fails when a proxy variable cannot be understood.
func New(s System) (*Dialer, error) {
	if s.Resolver == nil {
		s.Resolver = net.DefaultResolver
	}
	if s.Dial == nil {
		s.Dial = new(net.Dialer).DialContext
	}
	if s.Getenv == nil {
		s.Getenv = os.Getenv
	}
	if s.Interfaces == nil {
		s.Interfaces = net.InterfaceAddrs
	}
	if s.Roots == nil {
		s.Roots = ca.HostPool
	}
	s.Roots = sync.OnceValue(s.Roots)
	p, err := readProxies(s.Getenv)
	return &Dialer{System: s, proxies: p}, err
}

// Resolve returns the addresses of host, which may be one itself. IPv4 comes first.
func (d *Dialer) Resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	found, err := d.Resolver.LookupNetIP(ctx, "ip", host)
	if err != nil || len(found) == 0 {
		// The resolver's own words would tell the guest the name server's address.
		return nil, errors.New("this computer cannot resolve the name")
	}
	addrs := make([]netip.Addr, len(found))
	for i, addr := range found {
		addrs[i] = addr.Unmap()
	}
	slices.SortStableFunc(addrs, func(a, b netip.Addr) int { return cmp.Compare(a.BitLen(), b.BitLen()) })
	return addrs[:min(len(addrs), maxAddresses)], nil
}

// Direct connects to whichever of addrs answers first.
func (d *Dialer) Direct(ctx context.Context, network string, addrs []netip.Addr, port uint16) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	type result struct {
		conn net.Conn
		err  error
	}
	results := make(chan result)
	var first error
	for pending := 0; pending > 0 || len(addrs) > 0; {
		var next <-chan time.Time
		if len(addrs) > 0 {
			address := netip.AddrPortFrom(addrs[0], port).String()
			addrs, next = addrs[1:], time.After(stagger)
			pending++
			go func() {
				conn, err := d.Dial(ctx, network, address)
				select {
				case results <- result{conn, err}:
				case <-ctx.Done():
					if err == nil {
						_ = conn.Close()
					}
				}
			}()
		}
		select {
		case r := <-results:
			if r.err == nil {
				return r.conn, nil
			}
			first = cmp.Or(first, r.err)
			pending--
		case <-next:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, cmp.Or(first, errors.New("the name has no address"))
}
