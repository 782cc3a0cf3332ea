package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/wire"
)

// Publish maps a port of the host's loopback to one of the guest. Host 0 is any free port.
type Publish struct {
	Host  uint16 `json:"host"`
	Guest uint16 `json:"guest"`
}

// A GuestDialer connects to a port of the guest's loopback.
type GuestDialer func(ctx context.Context, port uint16) (wire.Conn, error)

// Published is a port that is being served. Its Host is the port that was bound.
type Published struct {
	Publish
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Listen serves p on 127.0.0.1 and, where the host has it, on ::1: localhost may mean either.
func Listen(p Publish, dial GuestDialer) (*Published, error) {
	listeners, err := listenLoopback(p.Host)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("cannot publish port %d: port %d of this computer is in use; choose another, as in -p 0:%[1]d for any free one", p.Guest, p.Host)
	case errors.Is(err, syscall.EACCES):
		return nil, fmt.Errorf("cannot publish port %d: only root may listen on port %d; choose one above 1023, as in -p 8080:%[1]d", p.Guest, p.Host)
	case err != nil:
		return nil, fmt.Errorf("cannot publish port %d: %w", p.Guest, err)
	}
	p.Host = uint16(listeners[0].Addr().(*net.TCPAddr).Port)
	ctx, cancel := context.WithCancel(context.Background())
	published := &Published{Publish: p, cancel: cancel}
	for _, l := range listeners {
		published.running.Go(func() {
			<-ctx.Done()
			_ = l.Close()
		})
		published.running.Go(func() { published.accept(ctx, l, dial) })
	}
	return published, nil
}

func listenLoopback(port uint16) ([]*net.TCPListener, error) {
	for {
		v4, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)})
		if err != nil {
			return nil, err
		}
		v6, err := net.ListenTCP("tcp6", &net.TCPAddr{IP: net.IPv6loopback, Port: v4.Addr().(*net.TCPAddr).Port})
		if err == nil {
			return []*net.TCPListener{v4, v6}, nil
		}
		if !errors.Is(err, syscall.EADDRINUSE) {
			return []*net.TCPListener{v4}, nil
		}
		if _ = v4.Close(); port != 0 {
			return nil, err
		}
	}
}

func (p *Published) accept(ctx context.Context, l *net.TCPListener, dial GuestDialer) {
	for ctx.Err() == nil {
		client, err := l.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(50 * time.Millisecond) // out of descriptors, for now
			continue
		}
		p.running.Go(func() {
			defer client.Close()
			if guest, err := dial(ctx, p.Guest); err == nil {
				defer context.AfterFunc(ctx, func() { _, _ = client.Close(), guest.Close() })()
				wire.Join(client, guest)
			}
		})
	}
}

// Close frees the port and ends its connections.
func (p *Published) Close() error {
	p.cancel()
	p.running.Wait()
	return nil
}
