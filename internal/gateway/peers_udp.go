package gateway

import (
	"bytes"
	"io"
	"net"
	"net/netip"
	"sync"

	"github.com/jetable/jetable/internal/gateway/netstack"
	"github.com/jetable/jetable/internal/wire"
)

// Between two gateways a UDP flow is a stream, with one datagram in each frame.
// The caller's gateway ends it when it is idle.

// firstSourcePort begins the range that a peer's datagrams seem to come from.
const firstSourcePort = 1<<16 - 2*MaxInbound

// datagramConn is the caller's end.
type datagramConn struct{ net.Conn }

func (c datagramConn) Read(p []byte) (int, error) {
	_, datagram, err := wire.ReadFrame(c.Conn, wire.MaxFrame)
	return copy(p, datagram), err
}

func (c datagramConn) Write(p []byte) (int, error) {
	return len(p), wire.WriteFrame(c.Conn, wire.Stdin, p)
}

// An InboundFlow carries a peer's datagrams to one port of the guest, and the answers back.
type InboundFlow struct {
	flow    netstack.Flow
	answers chan []byte
	// Close frees the flow.
	Close func()
}

// OpenFlow is DialGuest for UDP.
func (g *Gateway) OpenFlow(from string, port uint16) (*InboundFlow, error) {
	in, source := &g.inbound, g.names.Addr(from)
	dialer, err := in.reserve()
	if err != nil {
		return nil, err
	}
	f := &InboundFlow{answers: make(chan []byte, udpQueue)}
	in.mu.Lock()
	defer in.mu.Unlock()
	for taken := true; taken; _, taken = in.flows[f.flow] { // there are more ports than flows
		in.turn = (in.turn + 1) % (2 * MaxInbound)
		f.flow = dialer.Flow(netip.AddrPortFrom(source, firstSourcePort+in.turn), port)
	}
	if in.flows == nil {
		in.flows = map[netstack.Flow]chan []byte{}
	}
	in.flows[f.flow] = f.answers
	f.Close = sync.OnceFunc(func() {
		defer in.release()
		in.mu.Lock()
		defer in.mu.Unlock()
		delete(in.flows, f.flow)
		close(f.answers)
	})
	return f, nil
}

// Serve relays until the stream from the peer's gateway ends. It closes the flow.
func (f *InboundFlow) Serve(stream io.ReadWriter) {
	defer f.Close()
	go func() {
		for answer := range f.answers {
			_ = wire.WriteFrame(stream, wire.Stdout, answer) // the reader sees a broken stream too
		}
	}()
	for {
		_, datagram, err := wire.ReadFrame(stream, wire.MaxFrame)
		if err != nil {
			return
		}
		f.flow.Reply(datagram)
	}
}

// takeAnswer reports whether the guest's datagram answers a peer's, and if so passes it on.
func (in *inbound) takeAnswer(flow netstack.Flow, payload []byte) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	answers, ok := in.flows[flow]
	if ok {
		select {
		case answers <- bytes.Clone(payload):
		default:
		}
	}
	return ok
}
