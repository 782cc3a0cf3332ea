package envd

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/serve/interpreter"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/inside"
	"github.com/jetable/jetable/internal/wire"
)

const trafficHeader = "E2b-Traffic-Access-Token"

// dialPatience bounds the wait for a guest's port. A Transport goes on dialling after its client has left.
const dialPatience = time.Minute

// relay passes a request, or a WebSocket, to a port of a sandbox.
func (h *handler) relay(w http.ResponseWriter, r *http.Request, t target) error {
	if t.port == 0 {
		return service.Invalid.Errorf("the port must be between 1 and 65535")
	}
	s, err := h.Find(r.Context(), t.id)
	switch {
	case err != nil:
	case s.TrafficToken != "" && !service.Same(r.Header.Get(trafficHeader), s.TrafficToken):
		err = service.Forbidden.Errorf("this sandbox's ports are not public; give its traffic token in the header %s", trafficHeader)
	case !inside.Exposes(s, t.port):
		err = service.Forbidden.Errorf("port %d is not among those that this sandbox exposes", t.port)
	default:
		if err = interpreter.Guard(r, s, t.port, r.Header.Get(tokenHeader)); err == nil {
			err = h.Charge(r.Context(), s.Owner, service.Ports)
		}
		if err == nil {
			s, err = h.Wake(r.Context(), s)
		}
	}
	if err != nil {
		return inside.Absent(err)
	}
	proxy := httputil.ReverseProxy{
		Transport: h.ports, FlushInterval: -1, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host = "http", net.JoinHostPort(s.ID, strconv.Itoa(int(t.port)))
			if p.Out.Host = cmp.Or(inside.Masked(s, t.port), p.In.Host); slices.Contains(inside.HTTPSPorts(s), t.port) {
				p.Out.URL.Scheme = "https"
			}
			p.Out.URL.RawQuery = p.In.URL.RawQuery
			p.SetXForwarded()
			h.withhold(p.Out.Header, s)
		},
		ModifyResponse: func(reply *http.Response) error {
			if reply.StatusCode < http.StatusContinue { // a client reads such a status, and a server panics at it
				return inside.Senseless()
			}
			if !t.ownOrigin {
				disarm(reply.Header)
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if _, ok := errors.AsType[*wire.Refusal](err); ok {
				err = inside.Gone.Errorf("the port is not open: nothing listens on %d in the sandbox", t.port)
			} else {
				err = inside.Gone.Errorf("port %d of the sandbox gave no answer in HTTP", t.port)
			}
			h.refuse(w, r, err)
		},
	}
	proxy.ServeHTTP(w, r)
	return nil
}

// withhold keeps the server's secrets from the guest. An application's own, in the same headers, go through.
func (h *handler) withhold(header http.Header, s service.Sandbox) {
	for _, name := range []string{trafficHeader, idHeader, portHeader} {
		header.Del(name)
	}
	for _, name := range []string{"X-Api-Key", "Authorization", tokenHeader} {
		for _, value := range header.Values(name) {
			secret := value[strings.LastIndexByte(value, ' ')+1:]
			if _, err := h.Tenant(secret); err == nil || service.Same(secret, s.Token) || service.Same(secret, s.TrafficToken) {
				header.Del(name)
			}
		}
	}
}

// disarm keeps a guest's answer from acting on the API's own origin, now or from a cache.
func disarm(header http.Header) {
	for _, name := range []string{
		"Set-Cookie", "Clear-Site-Data", "Strict-Transport-Security", "Alt-Svc", "Service-Worker-Allowed",
		"Nel", "Report-To", "Reporting-Endpoints", "Refresh",
	} {
		header.Del(name)
	}
	if to := header.Get("Location"); !strings.HasPrefix(to, "/") || strings.HasPrefix(to, "//") || strings.ContainsAny(to, "\\\t") {
		header.Del("Location") // a client would take its headers, and any key in them, to another host
	} else {
		header.Set("Location", to)
	}
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
}

// portTransport dials ID:PORT, and nothing on the host's network.
func portTransport(s *service.Service) *http.Transport {
	return &http.Transport{
		DisableCompression: true, MaxResponseHeaderBytes: 256 << 10, MaxIdleConns: 256, MaxIdleConnsPerHost: 8, IdleConnTimeout: 4 * time.Second,
		// The stream leads only to that guest, so its certificate would prove nothing.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, TLSHandshakeTimeout: dialPatience,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			id, digits, _ := strings.Cut(address, ":")
			port, err := strconv.ParseUint(digits, 10, 16)
			if err != nil {
				return nil, err
			}
			ctx, cancel := context.WithTimeout(ctx, dialPatience)
			defer cancel()
			request := wire.Request{Dial: &wire.Dial{Port: uint16(port)}}
			conn, err := service.Guest(ctx, s.Backend, id, request)
			if _, closed := errors.AsType[*wire.Refusal](err); closed && port == interpreter.Port && interpreter.Revive(ctx, s.Backend, id) {
				conn, err = service.Guest(ctx, s.Backend, id, request)
			}
			if err != nil {
				return nil, err
			}
			return portConn{conn}, nil
		},
	}
}

// A portConn is as much of a net.Conn as a Transport uses.
type portConn struct{ wire.Conn }

func (portConn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (portConn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (portConn) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (portConn) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (portConn) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
