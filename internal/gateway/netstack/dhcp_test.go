package netstack

import (
	"bytes"
	"net/netip"
	"slices"
	"testing"

	"gvisor.dev/gvisor/pkg/tcpip/header"
)

const clientMAC = "\x02\x00\x00\x00\x00\x07"

func dhcpQuery(current netip.Addr, options ...byte) []byte {
	query := make([]byte, atCookie)
	copy(query, "\x01\x01\x06\x00XID!")
	copy(query[atClientAddr:], current.AsSlice())
	copy(query[atClientMAC:], clientMAC)
	return slices.Concat(query, []byte(dhcpCookie), options, []byte{optionEnd})
}

func TestDHCP(t *testing.T) {
	none := netip.IPv4Unspecified()
	request := func(addr netip.Addr) []byte {
		return dhcpQuery(none, append([]byte{optionPad, optionKind, 1, dhcpRequest, optionWanted, 4}, addr.AsSlice()...)...)
	}
	for _, c := range []struct {
		name      string
		query     []byte
		kind      byte
		yours, to netip.Addr
	}{
		{"discover", dhcpQuery(none, optionKind, 1, dhcpDiscover), dhcpOffer, guestAddr, broadcast},
		{"request", request(guestAddr), dhcpAck, guestAddr, broadcast},
		{"renewal", dhcpQuery(guestAddr, optionKind, 1, dhcpRequest), dhcpAck, guestAddr, guestAddr},
		{"inform", dhcpQuery(guestAddr, optionKind, 1, dhcpInform), dhcpAck, none, guestAddr},
		{"a lease from elsewhere", request(far), dhcpNak, none, broadcast},
	} {
		packet := udpPacket(netip.AddrPortFrom(none, dhcpClientPort), netip.AddrPortFrom(broadcast, dhcpServerPort), c.query)
		answer, err := play(t, frame(0x0800, packet))
		if err != nil || len(answer) < minDHCPReply || string(answer[4:10]) != clientMAC {
			t.Fatalf("%s: %x, %v", c.name, answer, err)
		}
		ip := header.IPv4(answer[4+header.EthernetMinimumSize:])
		reply := header.UDP(ip.Payload()).Payload()
		options := dhcpOptions(reply[atOptions:])
		if options[optionKind][0] != c.kind || netip.AddrFrom4([4]byte(reply[atYourAddr:])) != c.yours || address(ip.DestinationAddress()) != c.to {
			t.Errorf("%s: got %x", c.name, answer)
		}
		for _, option := range []byte{optionRouter, optionNameServer} {
			if given := bytes.Equal(options[option], GatewayAddr.AsSlice()); given != (c.kind != dhcpNak) {
				t.Errorf("%s: option %d is %v", c.name, option, options[option])
			}
		}
	}
}

// Any answer is well formed, and belongs to the query.
func FuzzDHCP(f *testing.F) {
	f.Add(dhcpQuery(guestAddr, optionKind, 1, dhcpDiscover, optionClientID, 2, 1, 2))
	f.Add(dhcpQuery(guestAddr, optionKind, 1, dhcpRequest, optionWanted, 200))
	f.Fuzz(func(t *testing.T, query []byte) {
		reply, _ := dhcpReply(query)
		if reply != nil && (len(reply) > 576 || !bytes.Equal(reply[4:8], query[4:8]) || len(dhcpOptions(reply[atOptions:])[optionKind]) != 1) {
			t.Errorf("got %x", reply)
		}
	})
}
