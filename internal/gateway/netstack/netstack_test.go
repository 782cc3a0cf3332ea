package netstack

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"gvisor.dev/gvisor/pkg/tcpip/checksum"
	"gvisor.dev/gvisor/pkg/tcpip/header"

	"github.com/jetable/jetable/internal/wire"
)

var (
	guest = netip.MustParseAddr(wire.GuestIP)
	far   = netip.MustParseAddr("198.51.100.1")
)

// cable plays some frames, and keeps the answers.
type cable struct {
	io.Reader
	bytes.Buffer
}

func (c *cable) Read(p []byte) (int, error) { return c.Reader.Read(p) }
func (c *cable) Close() error               { return nil }

// mirror accepts every connection and echoes every datagram.
type mirror struct{}

func (mirror) TCP(_ context.Context, r *Request)             { _, _ = r.Accept() }
func (mirror) UDP(_ context.Context, f Flow, payload []byte) { f.Reply(payload) }

func frame(kind uint16, payload []byte) []byte {
	data := binary.BigEndian.AppendUint32(nil, uint32(header.EthernetMinimumSize+len(payload)))
	return append(binary.BigEndian.AppendUint16(append(data, make([]byte, 12)...), kind), payload...)
}

func ping(to netip.Addr) []byte {
	return frame(0x0800, ipPacket(guest, to, header.ICMPv4ProtocolNumber, []byte("\x08\x00\x00\x00\x00\x01\x00\x01data")))
}

func play(t *testing.T, frames []byte) ([]byte, error) {
	c := &cable{Reader: bytes.NewReader(frames)}
	err := Serve(t.Context(), c, mirror{})
	return c.Bytes(), err
}

func TestPingIsAnsweredOnlyForTheGateway(t *testing.T) {
	for to, want := range map[netip.Addr]header.ICMPv4Type{GatewayAddr: header.ICMPv4EchoReply, far: header.ICMPv4DstUnreachable} {
		answer, err := play(t, ping(to))
		if err != nil || len(answer) == 0 {
			t.Fatalf("%s: %q, %v", to, answer, err)
		}
		ip := header.IPv4(answer[4+header.EthernetMinimumSize:])
		if icmp := header.ICMPv4(ip.Payload()); icmp.Type() != want || !ip.IsChecksumValid() || checksum.Checksum(icmp, 0) != 0xffff {
			t.Errorf("%s: got %x", to, answer)
		}
	}
}

func TestWhatIsNotUnderstoodIsDropped(t *testing.T) {
	const gre = 47
	multicast := udpPacket(netip.AddrPortFrom(guest, 1), netip.MustParseAddrPort("224.0.0.251:5353"), nil)
	frames := slices.Concat(frame(0x86dd, make([]byte, 60)), frame(0x0800, ipPacket(guest, far, gre, make([]byte, 20))), frame(0x0800, multicast), make([]byte, 4))
	if answer, err := play(t, frames); len(answer) > 0 || err != nil {
		t.Errorf("got %x, %v", answer, err)
	}
	if _, err := play(t, []byte{0xff, 0, 0, 0}); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("an oversized frame gives %v", err)
	}
}

// No frames make the link crash, hang, or answer with broken framing.
func FuzzFrames(f *testing.F) {
	syn := header.TCP(make([]byte, header.TCPMinimumSize))
	syn.Encode(&header.TCPFields{SrcPort: 1, DstPort: 80, DataOffset: header.TCPMinimumSize, Flags: header.TCPFlagSyn, WindowSize: 1000})
	f.Add(frame(0x0800, ipPacket(guest, far, header.TCPProtocolNumber, syn)))
	f.Add(frame(0x0800, udpPacket(netip.AddrPortFrom(guest, 1), netip.AddrPortFrom(far, 7), []byte("data"))))
	f.Add(frame(0x0806, slices.Concat([]byte("\x00\x01\x08\x00\x06\x04\x00\x01"), make([]byte, 16), GatewayAddr.AsSlice())))
	f.Add(ping(far))
	f.Fuzz(func(t *testing.T, frames []byte) {
		answer, _ := play(t, frames)
		for len(answer) > 0 {
			size := int(binary.BigEndian.Uint32(answer))
			if size > maxFrame || 4+size > len(answer) {
				t.Fatalf("a frame of %d bytes in %x", size, answer)
			}
			answer = answer[4+size:]
		}
	})
}
