// Package serve is the HTTP server of `jetable serve`: its address, its keys,
// its log and its metrics. The protocols that it speaks have their own packages.
//
// It distrusts whoever can reach its port, which on loopback includes every
// user of this computer, and every page in their browsers.
package serve

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/template"
)

// DefaultAddress is where a server listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:7457"

// How long a client has to send a request's header, and requests have to end when the server stops.
const (
	headerPatience = 30 * time.Second
	stopPatience   = 5 * time.Second
)

// Config describes a server.
type Config struct {
	// Listen is HOST:PORT, or a port alone on loopback.
	Listen string
	// CertFile and KeyFile turn TLS on. PlainHTTP does without it on an address that is not loopback.
	CertFile, KeyFile string
	PlainHTTP         bool
	// Domain is what the names of sandboxes' ports end in. If it is empty, each client is given the name that it used.
	Domain string
	// KeysFile, unless it is empty, has the tenants besides the operator. It is followed as it changes.
	OperatorKey, KeysFile string
	Limits                service.Limits
	Log                   *slog.Logger
	// Interpreter has the code interpreter's template built before any request is answered.
	Interpreter bool
}

// A Server has its port.
type Server struct {
	config   Config
	listener net.Listener
	tls      *tls.Config
	conns    *conns
	// exposed says that other computers can reach it.
	exposed bool
	// tenants are those in keysText, which KeysFile had at the start.
	tenants  Tenants
	keysText string
	// URL reaches it from this computer.
	URL string
}

// Listen takes the port, or refuses an address that would expose keys.
func Listen(c Config) (*Server, error) {
	s := &Server{config: c}
	if _, err := strconv.ParseUint(c.Listen, 10, 16); err == nil {
		c.Listen = "127.0.0.1:" + c.Listen
	}
	address, err := net.ResolveTCPAddr("tcp", c.Listen)
	if err != nil || c.Listen == "" {
		return nil, fmt.Errorf("cannot listen on %.80q; give HOST:PORT, such as %s", c.Listen, DefaultAddress)
	}
	scheme := "http"
	if c.CertFile != "" || c.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("cannot use --tls-cert and --tls-key: %w", err)
		}
		scheme, s.tls = "https", &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	if s.exposed = !address.IP.IsLoopback(); s.exposed && s.tls == nil && !c.PlainHTTP {
		return nil, fmt.Errorf("other computers can reach %s, and keys would cross the network in clear; give --tls-cert and --tls-key, or --plain-http behind a proxy that has TLS", c.Listen)
	}
	if s.keysText, err = c.readKeysFile(); err == nil {
		s.tenants, err = s.tenantsIn(s.keysText)
	}
	if err != nil {
		return nil, err
	}
	if s.listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, fmt.Errorf("%w; choose another --listen", err)
	}
	host, _, _ := net.SplitHostPort(c.Listen)
	if address.IP == nil || address.IP.IsUnspecified() {
		host = "localhost"
	}
	_, port, _ := net.SplitHostPort(s.listener.Addr().String())
	s.URL = scheme + "://" + net.JoinHostPort(host, port)
	return s, nil
}

// Close gives up the port.
func (s *Server) Close() error { return s.listener.Close() }

// Serve calls ready, and then answers requests until ctx ends.
func (s *Server) Serve(ctx context.Context, backend service.Backend, ready func()) error {
	c := s.config
	sandboxes := &service.Service{Backend: backend, Keys: s.tenants.Keys, Quotas: s.tenants.Quotas, Limits: c.Limits, Log: c.Log}
	templates := template.Open(sandboxes) // first, since a governor asks for their space
	defer templates.Close()
	if governor, ok := backend.(service.Governor); ok {
		governor.Govern(sandboxes)
	}
	if c.Interpreter {
		if err := templates.PrepareInterpreter(ctx); ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
	}
	ready()
	go s.followKeys(ctx, sandboxes)
	s.conns = newConns(func(tenant string) int { return sandboxes.LimitsOf(tenant).Connections })
	server := &http.Server{
		Handler:           s.routes(sandboxes, templates),
		ConnContext:       s.conns.arrived,
		ConnState:         s.conns.changed,
		TLSConfig:         s.tls,
		ReadHeaderTimeout: headerPatience,
		IdleTimeout:       10 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(c.Log.Handler(), slog.LevelWarn),
	}
	ended := make(chan error, 1)
	go func() {
		if s.tls != nil {
			ended <- server.ServeTLS(s.listener, "", "")
		} else {
			ended <- server.Serve(s.listener)
		}
	}()
	c.Log.Info("listening", "url", s.URL)
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	c.Log.Info("stopping; sandboxes go on until their deadlines")
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopPatience)
	defer cancel()
	if err := server.Shutdown(stopping); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

// domain is the name that the client used. Names under localhost lead to loopback, as its addresses do.
func (s *Server) domain(r *http.Request) string {
	if s.config.Domain != "" {
		return strings.ToLower(s.config.Domain)
	}
	if address, err := netip.ParseAddrPort(r.Host); err == nil && address.Addr().IsLoopback() {
		return fmt.Sprintf("localhost:%d", address.Port())
	}
	if r.Host == "" {
		return "localhost"
	}
	return r.Host
}
