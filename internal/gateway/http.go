package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/jetable/jetable/internal/gateway/mask"
	"github.com/jetable/jetable/internal/gateway/meter"
	"github.com/jetable/jetable/internal/settings/rule"
	"github.com/jetable/jetable/internal/wire"
)

const (
	// MaxHeaderBytes bounds the header of a request, and of a reply.
	MaxHeaderBytes = 256 << 10
	// MaxRequests is how many HTTP requests of a guest may be under way.
	MaxRequests = 4096
)

// quiet takes what net/http would log: the guest could fill a disk with it.
var quiet = log.New(io.Discard, "", 0)

// A session is the HTTP requests of one connection.
type session struct {
	*flow
	secure   bool
	upstream *upstream
	masker   mask.Masker
	masks    bool
}

// serveHTTP passes on the guest's requests, one by one. first is a connection
// to the target that nothing has been sent on, or nil.
func (f *flow) serveHTTP(ctx context.Context, guest, first net.Conn, secure bool) {
	s := &session{flow: f, secure: secure, upstream: newUpstream(f, first, secure)}
	defer s.upstream.close()
	s.masker, s.masks = f.maskerFor(f.target)
	s.masker, s.masks = maskHeaders(s.masker, f.headers), s.masks || len(f.headers) > 0

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-f.guest.Gone():
			cancel()
		case <-ctx.Done():
		}
	}()
	var handling sync.RWMutex // each handler holds it for reading
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			handling.RLock()
			defer handling.RUnlock()
			if ctx.Err() != nil {
				panic(http.ErrAbortHandler)
			}
			tracked := &replyWriter{ResponseWriter: w, masker: s.masker}
			defer func() {
				if tracked.hijacked {
					cancel()
				}
			}()
			if !secure && r.ProtoMajor == 1 {
				// net/http takes the end of input for a hang-up, but nc and the like still want their answer.
				r = r.WithContext(ctx)
			}
			s.serve(tracked, r)
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				cancel()
			}
		},
		BaseContext:                  func(net.Listener) context.Context { return ctx },
		Protocols:                    new(http.Protocols),
		MaxHeaderBytes:               MaxHeaderBytes,
		ReadHeaderTimeout:            greetingTimeout,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     quiet,
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	_ = server.Serve(&oneConn{conn: guest, addr: guest.LocalAddr(), done: ctx.Done()})

	_ = f.guest.Close()
	handling.Lock() // so that what the handlers report is reported before the gateway closes
	defer handling.Unlock()
}

func (s *session) serve(w http.ResponseWriter, r *http.Request) {
	if s.refused != nil {
		w.Header().Set("Connection", "close") // the next try is decided afresh
		s.explain(w, s.target, s.refused)
		return
	}
	request := requestOf(r)
	refused := cmp.Or(s.checkRequest(r, request), s.checkKeys(r))
	defer s.requests.Add(-1)
	if s.requests.Add(1) > MaxRequests {
		refused = refusef("the sandbox has %d requests under way, which is the limit", MaxRequests)
	}
	if refused != nil {
		s.log.refused(s.target, refused)
		s.explain(w, s.target, refused)
		return
	}

	header := r.Header.Clone()
	var used []string
	for _, secret := range s.secrets {
		if (s.secure || secret.Local && s.target.Name == wire.HostName) && secret.hosts.Request(s.target, request).Allowed && secret.inject(header, r.URL) {
			used = append(used, secret.Name)
		}
	}
	if s.secure {
		maps.Copy(header, s.headers.Clone())
	}
	call, err := s.meter.Begin(r, s.target.Host(), strings.Join(used, ","))
	if stop, ok := errors.AsType[*meter.Stop](err); ok {
		s.log.refused(s.target, refusef("%s", stop.Reason))
		stop.Answer(w)
		return
	} else if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer call.End()
	for _, name := range used {
		s.log.secretUsed(name, s.target)
	}

	r = r.WithContext(call.Watch(r.Context()))
	r.Header = header
	_ = http.NewResponseController(w).EnableFullDuplex()
	proxy := httputil.ReverseProxy{
		Rewrite:        func(p *httputil.ProxyRequest) { s.rewrite(p, call) },
		Transport:      s,
		ModifyResponse: func(reply *http.Response) error { return s.filter(reply, call) },
		ErrorHandler:   s.fail,
		FlushInterval:  -1,
		BufferPool:     &buffers,
		ErrorLog:       quiet,
	}
	proxy.ServeHTTP(w, r)
}

// RoundTrip passes a request on, but for a refresh of the shared login and a download, which the host words itself.
func (s *session) RoundTrip(r *http.Request) (*http.Response, error) {
	if s.secure && s.renewsLogin() && r.Body != nil {
		if reply, err := s.login.Renew(r, s.target.Name, s.upstream); reply != nil || err != nil {
			s.learnLogin()
			return reply, err
		}
	}
	if s.isDownload(s.target, r) {
		return s.download(r)
	}
	reply, err := s.upstream.RoundTrip(r)
	if err == nil {
		s.learnUpload(reply)
	}
	return reply, err
}

func (s *session) checkRequest(r *http.Request, request rule.Request) *refusal {
	if r.Method == http.MethodConnect || r.URL.Opaque != "" {
		return refusef("an allowed host may not be used as a proxy")
	}
	if r.Method == http.MethodTrace && (s.masks || s.upstream.forwarding != nil) {
		return refusef("TRACE would echo a secret")
	}
	if refused := s.checkName("Host header", (&url.URL{Host: r.Host}).Hostname()); refused != nil {
		return refused
	}
	for _, name := range overriding {
		if _, ok := r.Header[name]; ok && (s.perRequest || slices.ContainsFunc(s.secrets, s.narrows)) {
			return refusef("%s would get round the rules for this host's requests", name)
		}
	}
	v := s.rules.Load().Request(s.target, request)
	if v.DeniedBy != "" {
		return deniedBy(v.DeniedBy)
	}
	if !v.Allowed {
		refused := refusef("no rule allows %.20s %.120s", r.Method, request.Path)
		if s.packages.Connection(s.target).Allowed && request.Method != http.MethodGet {
			refused.reason += "; a package host is for downloads"
		}
		refused.remedy = s.target.RequestRule(request)
		return refused
	}
	return nil
}

// narrows reports whether the secret is for only some of the requests to this host.
func (s *session) narrows(secret *brokered) bool { return secret.hosts.Connection(s.target).PerRequest }

// rewrite leaves the request as the guest sent it, but for what the gateway could not follow.
func (s *session) rewrite(p *httputil.ProxyRequest, call *meter.Call) {
	in, out := p.In, p.Out
	out.URL.Scheme, out.URL.Host, out.URL.User, out.URL.RawQuery = "http", s.target.String(), nil, in.URL.RawQuery
	if s.secure {
		out.URL.Scheme = "https"
	}
	if s.upstream.forwarding != nil || in.Host == "" {
		// A proxy connects to whatever host and port this names.
		out.Host = strings.TrimSuffix(s.target.String(), ":80")
	}
	if !s.masks && !s.perRequest && !s.policy.Inspect {
		for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
			if values, ok := in.Header[name]; ok {
				out.Header[name] = values
			}
		}
	}
	out.Trailer = in.Trailer // filled in when the body has been read
	if upgrade := strings.ToLower(out.Header.Get("Upgrade")); strings.Contains(upgrade, "h2") || strings.Contains(upgrade, "tls") {
		out.Header.Del("Upgrade") // further requests would pass unseen
		out.Header.Del("Connection")
	}
	if s.masks || call != nil {
		askReadable(out.Header)
	}
}

// fail answers a request that was allowed, and did not work.
func (s *session) fail(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() != nil {
		panic(http.ErrAbortHandler)
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		s.log.refused(s.target, refused)
		s.explain(w, s.target, refused)
		return
	}
	err = errors.New(s.masker.String(err.Error())) // it may quote the server
	s.log.failed(s.target, err)
	http.Error(w, "jetable allows "+s.target.String()+", but the request failed: "+err.Error(), http.StatusBadGateway)
}

// oneConn is a listener with one connection to give.
type oneConn struct {
	conn net.Conn
	addr net.Addr
	done <-chan struct{}
}

func (l *oneConn) Accept() (net.Conn, error) {
	if conn := l.conn; conn != nil {
		l.conn = nil
		return conn, nil
	}
	<-l.done
	return nil, net.ErrClosed
}

func (l *oneConn) Close() error   { return nil }
func (l *oneConn) Addr() net.Addr { return l.addr }
