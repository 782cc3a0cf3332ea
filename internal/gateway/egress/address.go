package egress

import (
	"net"
	"net/netip"
	"sync"
	"time"
)

// A Class says how near to the host an address is.
type Class int

// The classes, from far to near.
const (
	Public  Class = iota
	Private       // a private range, or a network that the host is on
	Host          // the host itself, its link, or its cloud's metadata service
)

type block struct {
	prefix netip.Prefix
	class  Class
}

var reserved = sync.OnceValue(func() (blocks []block) {
	add := func(class Class, prefixes ...string) {
		for _, text := range prefixes {
			blocks = append(blocks, block{netip.MustParsePrefix(text), class})
		}
	}
	add(Host, "0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/4", "255.255.255.255/32", "::/96", "fe80::/10", "ff00::/8")
	add(Host, "100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32")
	add(Host, "fd00:ec2::/32", "fd20:ce::254/128", "fd00:42::42/128", "fd00:a9fe:a9fe::1/128", "fd00:c1::a9fe:a9fe/128")
	add(Private, "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4")
	add(Private, "fc00::/7", "fec0::/10", "64:ff9b:1::/48", "2001::/32", "2002::/16")
	return blocks
})

// Plain returns the address that a connection to addr ends at: IPv6 has ways to spell an IPv4 one.
func Plain(addr netip.Addr) netip.Addr {
	addr = addr.WithZone("").Unmap()
	if b := addr.As16(); [12]byte(b[:12]) == [12]byte{0, 0x64, 0xff, 0x9b} { // NAT64
		return netip.AddrFrom4([4]byte(b[12:]))
	}
	return addr
}

// Classify returns the class of addr, and the block that gives it that class.
func (d *Dialer) Classify(addr netip.Addr) (Class, netip.Prefix) {
	addr = Plain(addr)
	self := netip.PrefixFrom(addr, addr.BitLen())
	own, err := d.ownNetworks()
	if err != nil {
		return Host, self // it might be
	}
	found := block{class: Public}
	for _, b := range reserved() {
		if b.class > found.class && b.prefix.Contains(addr) {
			found = b
		}
	}
	for _, network := range own {
		if found.class < Host && network.Addr() == addr {
			found = block{self, Host}
		} else if found.class < Private && network.Contains(addr) {
			found = block{network.Masked(), Private}
		}
	}
	return found.class, found.prefix
}

// ownNetworks is read again every second, since a VPN changes it.
func (d *Dialer) ownNetworks() ([]netip.Prefix, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.ownRead) < time.Second {
		return d.own, nil
	}
	addrs, err := d.Interfaces()
	if err != nil {
		return nil, err
	}
	d.own, d.ownRead = nil, time.Now()
	for _, a := range addrs {
		if network, ok := a.(*net.IPNet); ok {
			if prefix, err := netip.ParsePrefix(network.String()); err == nil {
				d.own = append(d.own, prefix)
			}
		}
	}
	return d.own, nil
}
