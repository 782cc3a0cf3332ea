package selftest

import (
	"io"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
)

// A server answers "hello" on a port of loopback, and notes whether anything has connected.
type server struct {
	port    string
	reached atomic.Bool
	http    http.Server
}

func listen() (*server, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	s := &server{port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}
	s.http.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") })
	s.http.ConnState = func(net.Conn, http.ConnState) { s.reached.Store(true) }
	go func() { _ = s.http.Serve(listener) }()
	return s, nil
}

func (s *server) close() {
	if s != nil {
		_ = s.http.Close()
	}
}
