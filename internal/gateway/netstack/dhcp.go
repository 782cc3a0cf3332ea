package netstack

import (
	"encoding/binary"
	"net"
	"net/netip"
	"slices"

	"gvisor.dev/gvisor/pkg/tcpip"

	"github.com/jetable/jetable/internal/wire"
)

// DHCP (RFC 2131) for machines that have no guest program. A link has one
// guest and one address for it, so the server keeps no leases.
const (
	dhcpServerPort = 67
	dhcpClientPort = 68
	leaseSeconds   = 7 * 24 * 3600
	dhcpCookie     = "\x63\x82\x53\x63"
	minDHCPReply   = 300 // older clients drop what is shorter
)

// Where a message has its fields.
const (
	atClientAddr = 12
	atYourAddr   = 16
	atClientMAC  = 28
	atServerName = 44
	atCookie     = 236
	atOptions    = 240
)

// The kinds of message.
const (
	dhcpDiscover = 1
	dhcpOffer    = 2
	dhcpRequest  = 3
	dhcpAck      = 5
	dhcpNak      = 6
	dhcpInform   = 8
)

// The options.
const (
	optionPad        = 0
	optionMask       = 1
	optionRouter     = 3
	optionNameServer = 6
	optionDomain     = 15
	optionWanted     = 50
	optionLease      = 51
	optionKind       = 53
	optionServer     = 54
	optionClientID   = 61
	optionEnd        = 255
)

var (
	guestAddr = netip.MustParseAddr(wire.GuestIP)
	broadcast = netip.AddrFrom4([4]byte{255, 255, 255, 255})
)

// isDHCP reports whether a flow is for the gateway's DHCP server.
func (f Flow) isDHCP() bool {
	return f.Dst.Port() == dhcpServerPort && (f.Dst.Addr() == broadcast || f.Dst.Addr() == GatewayAddr)
}

func (l *link) answerDHCP(query []byte) {
	reply, to := dhcpReply(query)
	if reply == nil {
		return
	}
	l.mu.Lock()
	l.guestMAC = tcpip.LinkAddress(query[atClientMAC:][:6])
	l.mu.Unlock()
	l.sendIP(udpPacket(netip.AddrPortFrom(GatewayAddr, dhcpServerPort), netip.AddrPortFrom(to, dhcpClientPort), reply))
}

// dhcpReply returns the answer to a client's message and where it goes, or nil if there is none.
func dhcpReply(query []byte) (reply []byte, to netip.Addr) {
	const fromEthernetClient = "\x01\x01\x06"
	if len(query) < atOptions || string(query[:3]) != fromEthernetClient || string(query[atCookie:atOptions]) != dhcpCookie {
		return nil, to
	}
	options := dhcpOptions(query[atOptions:])
	current := netip.AddrFrom4([4]byte(query[atClientAddr:]))
	wanted, ok := netip.AddrFromSlice(options[optionWanted])
	if !ok {
		wanted = current
	}
	var kind byte
	switch asked := options[optionKind]; {
	case len(asked) != 1:
		return nil, to
	case asked[0] == dhcpDiscover:
		kind = dhcpOffer
	case asked[0] == dhcpRequest && wanted != guestAddr:
		kind = dhcpNak // a lease from where the disk ran before; the client starts over at once
	case asked[0] == dhcpRequest, asked[0] == dhcpInform:
		kind = dhcpAck
	default:
		return nil, to
	}

	reply = make([]byte, atCookie, minDHCPReply)
	copy(reply, query[:atClientAddr]) // with the transaction's id and flags
	reply[0] = 2                      // from a server
	copy(reply[atClientMAC:], query[atClientMAC:atServerName])
	reply = append(reply, dhcpCookie...)
	add := func(option byte, value ...byte) {
		reply = slices.Concat(reply, []byte{option, byte(len(value))}, value)
	}
	add(optionKind, kind)
	add(optionServer, GatewayAddr.AsSlice()...)
	if id := options[optionClientID]; len(id) > 0 {
		add(optionClientID, id...)
	}
	to = broadcast
	if kind != dhcpNak {
		if options[optionKind][0] != dhcpInform {
			copy(reply[atYourAddr:], guestAddr.AsSlice())
			add(optionLease, binary.BigEndian.AppendUint32(nil, leaseSeconds)...)
		}
		add(optionMask, net.CIDRMask(wire.PrefixLen, 32)...)
		add(optionRouter, GatewayAddr.AsSlice()...)
		add(optionNameServer, GatewayAddr.AsSlice()...)
		add(optionDomain, []byte(wire.Domain)...) // some resolvers never ask for a name that has no dot
		if current == guestAddr {
			to = current
			copy(reply[atClientAddr:], current.AsSlice())
		}
	}
	reply = append(reply, optionEnd)
	return append(reply, make([]byte, max(0, minDHCPReply-len(reply)))...), to
}

// dhcpOptions reads options up to the end, or to one that is cut short.
func dhcpOptions(data []byte) map[byte][]byte {
	options := map[byte][]byte{}
	for len(data) >= 2 && data[0] != optionEnd {
		if data[0] == optionPad {
			data = data[1:]
			continue
		}
		end := 2 + int(data[1])
		if end > len(data) {
			break
		}
		options[data[0]], data = data[2:end], data[end:]
	}
	return options
}
