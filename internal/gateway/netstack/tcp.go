package netstack

import (
	"errors"
	"net/netip"
	"sync"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/waiter"
)

// A few connections get buffers large enough for speed, and a crowd gets
// small ones, so that the guest cannot fill the host's memory with them.
const (
	largeBuffer = 1 << 20
	smallBuffer = 128 << 10
	crowd       = 64
)

// A Request is a connection that the guest has asked for.
type Request struct {
	Dst netip.AddrPort
	// Open counts the link's connections, this one included.
	Open int64

	syn  *tcp.ForwarderRequest // nil once answered
	conn *Conn
}

func newRequest(syn *tcp.ForwarderRequest, open int64) *Request {
	id := syn.ID()
	return &Request{Dst: netip.AddrPortFrom(address(id.LocalAddress), id.LocalPort), Open: open, syn: syn}
}

// Accept completes the handshake.
func (r *Request) Accept() (*Conn, error) {
	var queue waiter.Queue
	c := &Conn{gone: make(chan struct{})}
	hangUp := sync.OnceFunc(func() { close(c.gone) })
	entry := waiter.NewFunctionEntry(waiter.EventHUp, func(waiter.EventMask) { hangUp() })
	queue.EventRegister(&entry)

	endpoint, problem := r.syn.CreateEndpoint(&queue)
	if problem != nil {
		return nil, errors.New(problem.String())
	}
	r.syn.Complete(false)
	r.syn = nil

	size := int64(largeBuffer)
	if r.Open > crowd {
		size = smallBuffer
	}
	options := endpoint.SocketOptions()
	options.SetSendBufferSize(size, true)
	options.SetReceiveBufferSize(size, true)
	// Probes find the connections that the guest has forgotten.
	_ = endpoint.SetSockOpt(new(tcpip.KeepaliveIdleOption(time.Minute)))
	options.SetKeepAlive(true)

	c.TCPConn, c.endpoint = gonet.NewTCPConn(&queue, endpoint), endpoint
	r.conn = c
	return c, nil
}

func (r *Request) finish() {
	if r.syn != nil {
		r.syn.Complete(true)
	} else {
		_ = r.conn.Close()
	}
}

// A Conn is a connection from the guest.
type Conn struct {
	*gonet.TCPConn
	endpoint tcpip.Endpoint
	gone     chan struct{}
}

// Reset ends the connection so that the guest sees an error, not an end of data.
func (c *Conn) Reset() { c.endpoint.Abort() }

// Gone is closed once nothing more can be written to the guest.
func (c *Conn) Gone() <-chan struct{} { return c.gone }
