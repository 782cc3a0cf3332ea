// Package netstack is the far end of the guest's network cable. It turns
// Ethernet frames into TCP connections and UDP datagrams for a Handler, and has
// no way of its own to reach anything.
//
// Every frame is distrusted. TCP goes to gVisor's stack; ARP, DHCP, UDP and ping
// are answered here, keeping no state; all else, IPv6 included, is dropped.
package netstack

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
)

const (
	nicID = 1

	// maxHandshakes bounds the SYNs that await an answer. The guest sends others again.
	maxHandshakes = 4096
)

// A Handler decides what becomes of the guest's traffic. The context ends with the link.
type Handler interface {
	// TCP has a goroutine of its own. The request is refused, or its
	// connection closed, when it returns.
	TCP(context.Context, *Request)
	// UDP must not block, nor keep the payload.
	UDP(ctx context.Context, from Flow, payload []byte)
}

// Serve runs a link until the stream or ctx ends. It closes the stream, and
// waits for the handlers that it started.
func Serve(ctx context.Context, stream io.ReadWriteCloser, h Handler) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer stream.Close()
	context.AfterFunc(ctx, func() { _ = stream.Close() })

	l := newLink(stream)
	s, err := newStack(l)
	if err != nil {
		return err
	}
	var (
		running sync.RWMutex // each handler holds it for reading
		open    atomic.Int64
	)
	forwarder := tcp.NewForwarder(s, smallBuffer, maxHandshakes, func(syn *tcp.ForwarderRequest) {
		running.RLock()
		defer running.RUnlock()
		r := newRequest(syn, open.Add(1))
		defer open.Add(-1)
		defer r.finish()
		if ctx.Err() == nil {
			h.TCP(ctx, r)
		}
	})
	s.SetTransportProtocolHandler(tcp.ProtocolNumber, forwarder.HandlePacket)
	if caller, ok := h.(Caller); ok {
		caller.Plugged(&Dialer{ctx: ctx, link: l, stack: s, running: &running})
	}

	err = l.receive(func(from Flow, payload []byte) { h.UDP(ctx, from, payload) })
	if ctx.Err() != nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, net.ErrClosed) || errors.Is(err, syscall.ECONNRESET) {
		err = nil
	}
	cancel()
	// A handshake that began meanwhile would otherwise wait a minute for the guest.
	done := make(chan struct{})
	go func() {
		running.Lock()
		defer running.Unlock()
		close(done)
	}()
	for {
		for _, endpoint := range s.RegisteredEndpoints() {
			endpoint.Abort()
		}
		select {
		case <-done:
			s.Destroy()
			return err
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func newStack(l *link) (*stack.Stack, error) {
	s := stack.New(stack.Options{
		NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocol},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol},
	})
	// The link loses nothing, but the guest may stall: do not take that for loss.
	problems := []tcpip.Error{
		s.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPSACKEnabled(true))),
		s.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPRecovery(0))),
		s.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPMinRTOOption(time.Second))),
		s.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPTimeWaitTimeoutOption(time.Second))),
		s.CreateNIC(nicID, l),
		s.SetPromiscuousMode(nicID, true), // it takes every address for its own,
		s.SetSpoofing(nicID, true),        // and answers from it
	}
	for _, problem := range problems {
		if problem != nil {
			s.Destroy()
			return nil, errors.New("cannot start the network stack: " + problem.String())
		}
	}
	s.SetRouteTable([]tcpip.Route{{Destination: header.IPv4EmptySubnet, NIC: nicID}})
	return s, nil
}
