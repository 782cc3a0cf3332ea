package seatbelt

import (
	"context"
	"crypto/subtle"
	"encoding/base64"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"

	"github.com/jetable/jetable/internal/gateway/plug"
)

// newProxy is an HTTP proxy that dials through the gateway, which decides. Any
// program of this computer can reach its port, so it asks for a password.
func newProxy(guest *plug.Guest, password string) *http.Server {
	login := []byte("Basic " + base64.StdEncoding.EncodeToString([]byte(proxyUser+":"+password)))
	quiet := log.New(io.Discard, "", 0)
	plain := &httputil.ReverseProxy{
		Rewrite: func(*httputil.ProxyRequest) {}, FlushInterval: -1, ErrorLog: quiet,
		Transport: &http.Transport{DialContext: guest.Dial, DisableCompression: true},
	}
	return &http.Server{ErrorLog: quiet, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case subtle.ConstantTimeCompare([]byte(r.Header.Get("Proxy-Authorization")), login) != 1:
			w.Header().Set("Proxy-Authenticate", `Basic realm="jetable"`)
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method == http.MethodConnect:
			tunnel(r.Context(), w, guest, r.Host)
		default:
			plain.ServeHTTP(w, r)
		}
	})}
}

const proxyUser = "jetable"

func tunnel(ctx context.Context, w http.ResponseWriter, guest *plug.Guest, target string) {
	server, err := guest.Dial(ctx, "tcp", target)
	if err != nil {
		http.Error(w, "jetable refused this connection, or could not make it; --allow adds a host", http.StatusForbidden)
		return
	}
	defer server.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	if _, err := io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, buffered)
		closeWrite(server)
	}()
	_, _ = io.Copy(client, server)
}

func closeWrite(conn net.Conn) {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
}
