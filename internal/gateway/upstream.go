package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"
)

const (
	// firstLife is how long a connection that nothing was sent on is trusted to be open.
	firstLife = 5 * time.Second
	// maxFanOut bounds the connections made for one of the guest's, whose
	// HTTP/2 streams may go to a server without it.
	maxFanOut = 16
)

// upstream makes the requests of one session. Whatever they say, they go to its target.
type upstream struct {
	flow       *flow
	secure     bool
	forwarding *url.URL // the proxy that takes plain requests, if one does
	made       time.Time

	mu         sync.Mutex
	first      net.Conn
	transports map[int]*http.Transport // by the guest's HTTP version
	conns      context.Context         // ends them
	closeAll   context.CancelFunc
}

func newUpstream(f *flow, first net.Conn, secure bool) *upstream {
	u := &upstream{flow: f, secure: secure, first: first, made: time.Now(), transports: map[int]*http.Transport{}}
	u.conns, u.closeAll = context.WithCancel(context.Background())
	if conn, ok := first.(forwardingConn); ok {
		plain := *conn.proxy
		plain.Scheme = "http" // any TLS to the proxy is part of the connection
		u.forwarding = &plain
	}
	return u
}

// RoundTrip speaks the guest's version of HTTP, if the server does.
func (u *upstream) RoundTrip(r *http.Request) (*http.Response, error) {
	u.mu.Lock()
	transport := u.transports[r.ProtoMajor]
	if transport == nil {
		transport = u.newTransport(r.ProtoMajor == 2)
		u.transports[r.ProtoMajor] = transport
	}
	u.mu.Unlock()
	return transport.RoundTrip(r)
}

func (u *upstream) newTransport(h2 bool) *http.Transport {
	protocols, offer := new(http.Protocols), []string{"http/1.1"}
	switch {
	case h2 && u.secure:
		protocols.SetHTTP1(true)
		protocols.SetHTTP2(true)
		offer = []string{"h2", "http/1.1"}
	case h2 && u.forwarding == nil:
		protocols.SetUnencryptedHTTP2(true)
	default:
		protocols.SetHTTP1(true)
	}
	return &http.Transport{
		Protocols:   protocols,
		Proxy:       http.ProxyURL(u.forwarding),
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return u.dial(ctx) },
		DialTLSContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := u.dial(ctx)
			if _, secured := conn.(*tls.Conn); err != nil || secured {
				return conn, err
			}
			return u.flow.secure(ctx, conn, offer)
		},
		DisableCompression:     true,
		MaxConnsPerHost:        maxFanOut,
		MaxIdleConnsPerHost:    maxFanOut,
		MaxResponseHeaderBytes: MaxHeaderBytes,
		IdleConnTimeout:        time.Minute,
		ExpectContinueTimeout:  time.Second,
		// Pings find a connection that a change of network has left dead.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 6 * time.Minute},
	}
}

// dial checks the target's addresses anew for each connection.
func (u *upstream) dial(ctx context.Context) (net.Conn, error) {
	u.mu.Lock()
	conn := u.first
	u.first = nil
	u.mu.Unlock()
	if conn != nil && time.Since(u.made) < firstLife {
		return conn, nil // the flow closes it
	} else if conn != nil {
		_ = conn.Close()
	}

	f := u.flow
	v, refused := f.decide(f.target)
	if f.redirected {
		v, refused = f.decideRedirect(f.target)
	}
	if refused != nil {
		return nil, refused
	}
	way, err := f.route(ctx, f.target, v)
	if err != nil {
		return nil, err
	}
	if way.forwards(f.target) != (u.forwarding != nil) {
		return nil, errors.New("the way to it has changed; connect again")
	}
	if conn, err = f.dial(ctx, f.target, way); err != nil {
		return nil, err
	}
	return &ownedConn{conn, context.AfterFunc(u.conns, func() { _ = conn.Close() })}, nil
}

func (u *upstream) close() { u.closeAll() }

// An ownedConn is closed with its session, at the latest.
type ownedConn struct {
	net.Conn
	disown func() bool
}

func (c *ownedConn) Close() error {
	c.disown()
	return c.Conn.Close()
}
