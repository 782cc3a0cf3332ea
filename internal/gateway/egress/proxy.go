package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"
)

// maxProxyReply bounds the header of a proxy's answer to CONNECT.
const maxProxyReply = 64 << 10

// proxies says which proxy, if any, serves a URL.
type proxies func(*url.URL) (*url.URL, error)

func defaultPort(scheme string) string {
	return map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}[scheme]
}

func readProxies(getenv func(string) string) (proxies, error) {
	get := func(name string) string {
		return strings.TrimSpace(cmp.Or(getenv(name), getenv(strings.ToLower(name))))
	}
	config := httpproxy.Config{NoProxy: get("NO_PROXY")}
	for name, field := range map[string]*string{"HTTPS_PROXY": &config.HTTPSProxy, "HTTP_PROXY": &config.HTTPProxy} {
		if get(name) == "" {
			name = "ALL_PROXY"
		}
		value := get(name)
		if value == "" {
			continue
		}
		if !strings.Contains(value, "://") {
			value = "http://" + value
		}
		// The value may hold a password, so the error does not repeat it.
		if u, err := url.Parse(value); err != nil || u.Hostname() == "" || defaultPort(u.Scheme) == "" {
			return nil, fmt.Errorf("%s is not a proxy's address; write http://[USER:PASSWORD@]HOST:PORT, with %%XX for special characters", name)
		}
		*field = value
	}
	return config.ProxyFunc(), nil
}

// Proxy returns the proxy that the host's settings give for a destination, or nil.
func (d *Dialer) Proxy(host string, port uint16) *url.URL {
	destination := &url.URL{Scheme: "https", Host: net.JoinHostPort(host, strconv.Itoa(int(port)))}
	if port == 80 {
		destination.Scheme = "http"
	}
	via, _ := d.proxies(destination) // it fails only under CGI
	return via
}

// DialProxy connects to the proxy itself, over TLS if its scheme says so.
func (d *Dialer) DialProxy(ctx context.Context, via *url.URL) (net.Conn, error) {
	port, err := strconv.ParseUint(cmp.Or(via.Port(), defaultPort(via.Scheme)), 10, 16)
	if err != nil {
		return nil, fmt.Errorf("the proxy has a bad port: %w", err)
	}
	addrs, err := d.Resolve(ctx, via.Hostname())
	if err != nil {
		return nil, fmt.Errorf("cannot find the proxy: %w", err)
	}
	conn, err := d.Direct(ctx, "tcp", addrs, uint16(port))
	if err != nil {
		return nil, fmt.Errorf("cannot reach the proxy: %w", err)
	}
	if via.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: via.Hostname(), RootCAs: d.Roots()})
	}
	return conn, nil
}

// Tunnel connects to HOST:PORT through a proxy.
func (d *Dialer) Tunnel(ctx context.Context, via *url.URL, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	conn, err := d.DialProxy(ctx, via)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	if strings.HasPrefix(via.Scheme, "socks") {
		err = socks(conn, via, address)
	} else {
		err = connect(conn, via, address)
	}
	if !stop() || err != nil {
		_ = conn.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return conn, nil
}

func connect(conn net.Conn, via *url.URL, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if password, _ := via.User.Password(); via.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return fmt.Errorf("cannot talk to the proxy: %w", err)
	}
	// One byte at a time: what follows the header belongs to a server that speaks first.
	reply, err := http.ReadResponse(bufio.NewReader(io.LimitReader(byteReader{conn}, maxProxyReply)), request) //nolint:bodyclose // the body is the tunnel
	switch {
	case err != nil:
		return errors.New("the proxy does not answer in HTTP")
	case reply.StatusCode == http.StatusProxyAuthRequired:
		return errors.New("the proxy wants a password; check the one in HTTPS_PROXY")
	case reply.StatusCode/100 != 2:
		return fmt.Errorf("the proxy answered %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	return nil
}

type byteReader struct{ io.Reader }

func (r byteReader) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }

func socks(conn net.Conn, via *url.URL, address string) error {
	dialer, err := proxy.FromURL(via, dialled{conn})
	if err == nil {
		_, err = dialer.Dial("tcp", address)
	}
	return err
}

// dialled hands the SOCKS client a connection that is already made.
type dialled struct{ conn net.Conn }

func (d dialled) Dial(string, string) (net.Conn, error) { return d.conn, nil }
