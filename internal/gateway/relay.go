package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/gateway/sniff"
)

// greetingTimeout bounds a TLS greeting, or the header of a request, once begun.
const greetingTimeout = time.Minute

// dispatch finds out what the guest speaks, and serves it. opened is set inside
// TLS that the gateway has opened. upstream is nil when f.refused is set.
func (f *flow) dispatch(ctx context.Context, guest, upstream net.Conn, opened bool) {
	// Where other protocols may pass, the server may be the one to speak first.
	raw := f.refused == nil && !f.perRequest && f.target.Port != 80
	var down *download
	if raw {
		down = f.startDownload(guest, upstream)
		defer down.stop()
	} else {
		_ = guest.SetReadDeadline(time.Now().Add(greetingTimeout))
	}

	var seen []byte
	sent, kind := 0, sniff.Undecided
	for kind == sniff.Undecided {
		var err error
		if seen, err = readMore(guest, seen); err != nil {
			if raw && (!f.web() || len(seen) == 0) {
				f.splice(replay(guest, seen[sent:]), upstream, down)
			}
			return
		}
		// A server does not act on part of a request line, and another
		// protocol may need an answer to as little.
		if kind = sniff.Classify(seen); kind == sniff.Undecided && raw && !f.web() && seen[0] != sniff.RecordHandshake {
			if _, err := upstream.Write(seen[sent:]); err != nil {
				return
			}
			sent = len(seen)
		}
	}

	switch {
	case kind == sniff.TLS && !opened:
		f.serveTLS(ctx, guest, upstream, seen, down)
	case kind == sniff.HTTP:
		if down.stop() || sent > 0 {
			_ = upstream.Close()
			upstream = nil
		}
		f.serveHTTP(ctx, replay(guest, seen), upstream, opened)
	case f.refused != nil:
	case !raw:
		f.cut(refusef("only HTTP may pass here, and this is another protocol"))
	case f.web() && kind != sniff.SSH && f.target.Name != "":
		// A lenient server might find a greeting, with another name, where we found none.
		f.cut(refusef("port 443 carries TLS, HTTP or SSH, and this is none of them"))
	default:
		f.splice(replay(guest, seen[sent:]), upstream, down)
	}
}

// serveTLS checks the name in a TLS greeting, then passes the session on or opens it.
func (f *flow) serveTLS(ctx context.Context, guest, upstream net.Conn, seen []byte, down *download) {
	_ = guest.SetReadDeadline(time.Now().Add(greetingTimeout))
	name, err := sniff.ServerName(seen)
	for errors.Is(err, sniff.ErrShort) {
		if seen, err = readMore(guest, seen); err != nil {
			return
		}
		name, err = sniff.ServerName(seen)
	}
	_ = guest.SetReadDeadline(time.Time{})
	_, forwarding := upstream.(forwardingConn)
	refused := f.checkName("TLS greeting", name)
	switch {
	case err != nil:
		f.cut(refusef("%v", err))
	case refused != nil:
		f.cut(refused)
	case forwarding:
		f.cut(refusef("the proxy carries only plain HTTP to port 80"))
	case f.refused == nil && !f.opens():
		f.splice(replay(guest, seen), upstream, down)
	case f.ca == nil:
		f.cut(refusef("its TLS must be opened, and the sandbox has no certificate authority"))
	default:
		if down.stop() {
			upstream = nil
		}
		f.open(ctx, replay(guest, seen), upstream, name)
	}
}

// open ends the guest's TLS in the gateway.
func (f *flow) open(ctx context.Context, guest, upstream net.Conn, name string) {
	if f.serverName = f.target.Host(); f.target.Name == "" && name != "" {
		f.serverName = name
	}
	server := tls.Server(guest, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		leaf, err := f.ca.Leaf(f.serverName)
		if err != nil {
			return nil, err
		}
		protocols := append([]string{"h2", "http/1.1"}, hello.SupportedProtos...)
		return &tls.Config{Certificates: []tls.Certificate{*leaf}, NextProtos: protocols, SessionTicketsDisabled: true}, nil
	}})
	greeting, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	if err := server.HandshakeContext(greeting); err != nil {
		if ctx.Err() == nil && f.refused == nil {
			f.log.failed(f.target, errors.New("the client broke off TLS; it may not trust the sandbox's certificate authority"))
		}
		return
	}
	protocol := server.ConnectionState().NegotiatedProtocol
	if f.web() || f.perRequest || upstream == nil || protocol == "h2" || protocol == "http/1.1" {
		f.serveHTTP(ctx, server, upstream, true)
		return
	}
	// On another port, TLS may wrap any protocol.
	var protocols []string
	if protocol != "" {
		protocols = []string{protocol}
	}
	client, err := f.secure(ctx, upstream, protocols)
	if err != nil {
		f.log.failed(f.target, err)
		f.guest.Reset()
		return
	}
	f.dispatch(ctx, server, client, true)
}

// secure starts TLS to the target, verified against the host's trust store.
func (f *flow) secure(ctx context.Context, conn net.Conn, protocols []string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	name := f.serverName
	if len(f.secretsFor(f.target)) > 0 {
		name = f.target.Host() // the guest does not get to choose who may have a secret
	}
	client := tls.Client(conn, &tls.Config{ServerName: name, RootCAs: f.out.Roots(), NextProtos: protocols})
	if err := client.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return client, nil
}

// cut refuses a connection that has been accepted.
func (f *flow) cut(r *refusal) {
	if f.refused == nil {
		f.log.refused(f.target, r)
	}
	f.guest.Reset()
}

func readMore(conn net.Conn, seen []byte) ([]byte, error) {
	seen = slices.Grow(seen, 4096)
	n, err := io.ReadAtLeast(conn, seen[len(seen):cap(seen)], 1)
	return seen[:len(seen)+n], err
}
