package netstack

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/stack"

	"github.com/jetable/jetable/internal/wire"
)

// maxFrame is the most that QEMU itself passes on.
const maxFrame = 4096 + 65536

// link carries frames over a stream. It writes as the stack sends, with no
// queue between: a guest that stops reading stalls only itself.
type link struct {
	*channel.Endpoint // for all but WritePackets
	stream            io.ReadWriter

	mu       sync.Mutex
	guestMAC tcpip.LinkAddress
	out      []byte
}

func newLink(stream io.ReadWriter) *link {
	own, _ := tcpip.ParseMACAddress(wire.GatewayMAC)
	guest, _ := tcpip.ParseMACAddress(wire.GuestMAC)
	l := &link{Endpoint: channel.New(0, wire.MTU, own), stream: stream, guestMAC: guest}
	l.LinkEPCapabilities = stack.CapabilityRXChecksumOffload
	return l
}

// receive reads frames until the stream fails.
func (l *link) receive(udp func(Flow, []byte)) error {
	r := bufio.NewReaderSize(l.stream, 2*maxFrame)
	for {
		prefix, err := r.Peek(4)
		if err != nil {
			return err
		}
		size := binary.BigEndian.Uint32(prefix)
		if size > maxFrame {
			return fmt.Errorf("the guest sent a frame of %d bytes, and the limit is %d", size, maxFrame)
		}
		frame, err := r.Peek(4 + int(size))
		if err != nil {
			return err
		}
		if size >= header.EthernetMinimumSize {
			switch payload := frame[4+header.EthernetMinimumSize:]; header.Ethernet(frame[4:]).Type() {
			case header.ARPProtocolNumber:
				l.answerARP(payload)
			case header.IPv4ProtocolNumber:
				l.receiveIP(payload, udp)
			}
		}
		_, _ = r.Discard(len(frame))
	}
}

func (l *link) receiveIP(ip header.IPv4, udp func(Flow, []byte)) {
	if !ip.IsValid(len(ip)) || ip.More() || ip.FragmentOffset() != 0 {
		return
	}
	ip = ip[:ip.TotalLength()]
	if ip.TransportProtocol() == header.UDPProtocolNumber {
		if flow, payload, ok := l.parseUDP(ip); ok && flow.isDHCP() {
			l.answerDHCP(payload)
			return
		}
	}
	if to := address(ip.DestinationAddress()); !to.IsGlobalUnicast() && !to.IsLinkLocalUnicast() {
		return
	}
	switch ip.TransportProtocol() {
	case header.TCPProtocolNumber:
		packet := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(ip)})
		l.InjectInbound(header.IPv4ProtocolNumber, packet)
		packet.DecRef()
	case header.UDPProtocolNumber:
		if flow, payload, ok := l.parseUDP(ip); ok {
			udp(flow, payload)
		}
	case header.ICMPv4ProtocolNumber:
		l.answerPing(ip)
	}
}

// WritePackets sends the stack's packets to the guest.
func (l *link) WritePackets(packets stack.PacketBufferList) (int, tcpip.Error) {
	for i, packet := range packets.AsSlice() {
		if l.send(header.IPv4ProtocolNumber, packet.AsSlices()...) != nil {
			return i, &tcpip.ErrClosedForSend{}
		}
	}
	return packets.Len(), nil
}

func (l *link) send(protocol tcpip.NetworkProtocolNumber, parts ...[]byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	out := append(l.out[:0], 0, 0, 0, 0)
	out = append(append(out, l.guestMAC...), l.LinkAddress()...)
	out = binary.BigEndian.AppendUint16(out, uint16(protocol))
	for _, part := range parts {
		out = append(out, part...)
	}
	binary.BigEndian.PutUint32(out, uint32(len(out)-4))
	l.out = out
	_, err := l.stream.Write(out)
	return err
}
