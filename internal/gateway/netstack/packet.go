package netstack

import (
	"net/netip"
	"slices"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/checksum"
	"gvisor.dev/gvisor/pkg/tcpip/header"

	"github.com/jetable/jetable/internal/wire"
)

// MaxDatagram is the largest UDP payload that fits the link.
const MaxDatagram = wire.MTU - header.IPv4MinimumSize - header.UDPMinimumSize

// GatewayAddr is the gateway's own address on the link.
var GatewayAddr = netip.MustParseAddr(wire.GatewayIP)

// A Flow is the two ends of some UDP datagrams. It can be a map key.
type Flow struct {
	Src, Dst netip.AddrPort
	link     *link
}

func (l *link) parseUDP(ip header.IPv4) (Flow, []byte, bool) {
	udp := header.UDP(ip.Payload())
	if len(udp) < header.UDPMinimumSize || udp.Length() < header.UDPMinimumSize || int(udp.Length()) > len(udp) {
		return Flow{}, nil, false
	}
	return Flow{
		Src:  netip.AddrPortFrom(address(ip.SourceAddress()), udp.SourcePort()),
		Dst:  netip.AddrPortFrom(address(ip.DestinationAddress()), udp.DestinationPort()),
		link: l,
	}, udp[header.UDPMinimumSize:udp.Length()], true
}

// Reply sends the guest a datagram from Dst.
func (f Flow) Reply(payload []byte) {
	if len(payload) <= MaxDatagram {
		f.link.sendIP(udpPacket(f.Dst, f.Src, payload))
	}
}

// Refuse tells the guest that nothing listens at Dst, so that its socket fails at once.
func (f Flow) Refuse() {
	f.link.unreachable(udpPacket(f.Src, f.Dst, nil), header.ICMPv4PortUnreachable)
}

// answerARP says where the gateway is, and notes who asked.
func (l *link) answerARP(request header.ARP) {
	if !request.IsValid() || request.Op() != header.ARPRequest || [4]byte(request.ProtocolAddressTarget()) != GatewayAddr.As4() {
		return
	}
	l.mu.Lock()
	l.guestMAC = tcpip.LinkAddress(request.HardwareAddressSender())
	l.mu.Unlock()

	reply := header.ARP(make([]byte, header.ARPSize))
	reply.SetIPv4OverEthernet()
	reply.SetOp(header.ARPReply)
	copy(reply.HardwareAddressSender(), l.LinkAddress())
	copy(reply.ProtocolAddressSender(), request.ProtocolAddressTarget())
	copy(reply.HardwareAddressTarget(), request.HardwareAddressSender())
	copy(reply.ProtocolAddressTarget(), request.ProtocolAddressSender())
	_ = l.send(header.ARPProtocolNumber, reply)
}

// answerPing answers for the gateway, and says that any other address is filtered.
func (l *link) answerPing(ip header.IPv4) {
	icmp := header.ICMPv4(ip.Payload())
	if len(icmp) < header.ICMPv4MinimumSize || icmp.Type() != header.ICMPv4Echo {
		return
	}
	if address(ip.DestinationAddress()) != GatewayAddr {
		l.unreachable(ip, header.ICMPv4AdminProhibited)
		return
	}
	reply := slices.Clone(icmp)
	reply.SetType(header.ICMPv4EchoReply)
	l.sendICMP(ip, reply)
}

// unreachable reports on cause, which has at least 8 bytes of payload.
func (l *link) unreachable(cause header.IPv4, code header.ICMPv4Code) {
	icmp := header.ICMPv4(append(make([]byte, header.ICMPv4MinimumSize), cause[:cause.HeaderLength()+8]...))
	icmp.SetType(header.ICMPv4DstUnreachable)
	icmp.SetCode(code)
	l.sendICMP(cause, icmp)
}

func (l *link) sendICMP(cause header.IPv4, icmp header.ICMPv4) {
	icmp.SetChecksum(0)
	icmp.SetChecksum(^checksum.Checksum(icmp, 0))
	l.sendIP(ipPacket(GatewayAddr, address(cause.SourceAddress()), header.ICMPv4ProtocolNumber, icmp))
}

// sendIP may lose the packet, as IP may. The reader reports a broken stream.
func (l *link) sendIP(ip header.IPv4) { _ = l.send(header.IPv4ProtocolNumber, ip) }

// udpPacket has no UDP checksum, which IPv4 allows.
func udpPacket(from, to netip.AddrPort, payload []byte) header.IPv4 {
	udp := header.UDP(append(make([]byte, header.UDPMinimumSize), payload...))
	udp.Encode(&header.UDPFields{SrcPort: from.Port(), DstPort: to.Port(), Length: uint16(len(udp))})
	return ipPacket(from.Addr(), to.Addr(), header.UDPProtocolNumber, udp)
}

func ipPacket(from, to netip.Addr, protocol tcpip.TransportProtocolNumber, payload []byte) header.IPv4 {
	ip := header.IPv4(append(make([]byte, header.IPv4MinimumSize), payload...))
	ip.Encode(&header.IPv4Fields{
		TotalLength: uint16(len(ip)),
		TTL:         64,
		Protocol:    uint8(protocol),
		SrcAddr:     tcpip.AddrFrom4(from.As4()),
		DstAddr:     tcpip.AddrFrom4(to.As4()),
	})
	ip.SetChecksum(^ip.CalculateChecksum())
	return ip
}

func address(a tcpip.Address) netip.Addr { return netip.AddrFrom4(a.As4()) }
