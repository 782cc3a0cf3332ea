package netstack

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/waiter"
)

// A Caller is a Handler that also connects to the guest.
type Caller interface {
	// Plugged is called before the first frame is read.
	Plugged(*Dialer)
}

// A Dialer connects to the guest over its link, as another computer would: a
// server that listens on the guest's loopback alone is out of its reach.
type Dialer struct {
	ctx     context.Context // ends with the link
	link    *link
	stack   *stack.Stack
	running *sync.RWMutex // held for reading, it keeps the stack from being destroyed
}

// Errors of Dial.
var (
	ErrUnplugged = errors.New("its network is down")
	ErrRefused   = errors.New("the connection was refused")
)

// Dial connects to a TCP port. The guest sees the connection come from the given address.
// The connection has CloseWrite, and ends with the link.
func (d *Dialer) Dial(ctx context.Context, from netip.Addr, port uint16) (net.Conn, error) {
	d.running.RLock()
	defer d.running.RUnlock()
	if d.ctx.Err() != nil {
		return nil, ErrUnplugged
	}
	var queue waiter.Queue
	endpoint, problem := d.stack.NewEndpoint(tcp.ProtocolNumber, ipv4.ProtocolNumber, &queue)
	if problem != nil {
		return nil, errors.New(problem.String())
	}
	// One guest chooses how many of these the other's gateway holds.
	endpoint.SocketOptions().SetSendBufferSize(2*smallBuffer, true)
	endpoint.SocketOptions().SetReceiveBufferSize(2*smallBuffer, true)

	entry, connected := waiter.NewChannelEntry(waiter.WritableEvents)
	queue.EventRegister(&entry)
	defer queue.EventUnregister(&entry)
	if problem = endpoint.Bind(tcpip.FullAddress{NIC: nicID, Addr: tcpip.AddrFrom4(from.As4())}); problem == nil {
		problem = endpoint.Connect(tcpip.FullAddress{NIC: nicID, Addr: tcpip.AddrFrom4(guestAddr.As4()), Port: port})
	}
	var err error
	if _, pending := problem.(*tcpip.ErrConnectStarted); pending {
		select {
		case <-connected:
			problem = endpoint.LastError()
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-d.ctx.Done():
			err = ErrUnplugged
		}
	}
	if _, refused := problem.(*tcpip.ErrConnectionRefused); refused {
		err = ErrRefused
	} else if err == nil && problem != nil {
		err = errors.New(problem.String())
	}
	if err != nil {
		endpoint.Close()
		return nil, err
	}
	return gonet.NewTCPConn(&queue, endpoint), nil
}

// Flow returns the flow whose Reply sends datagrams from an address to a port of
// the guest. The guest's answers reach the Handler with an equal Flow.
func (d *Dialer) Flow(from netip.AddrPort, port uint16) Flow {
	return Flow{Src: netip.AddrPortFrom(guestAddr, port), Dst: from, link: d.link}
}
