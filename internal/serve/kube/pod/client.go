package pod

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/wire"
)

// ErrGone means that the pod is not at its address: nothing listens there, or another pod does.
var ErrGone = errors.New("the pod is gone")

// keepAlive ends a connection within half a minute of losing its other end's node.
var keepAlive = net.KeepAliveConfig{Enable: true, Idle: 10 * time.Second, Interval: 5 * time.Second, Count: 4}

// A Client calls one pod.
type Client struct {
	Servers Identity
	// Address has a port, and Key is the pod's public one.
	Address, Key string
}

// call connects, sends r, and has talk do the rest, for as long as ctx lasts. Unless it fails, the caller closes the connection.
func (c Client) call(ctx context.Context, r request, talk func(*tls.Conn) (reply, error)) (*tls.Conn, reply, error) {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: 20 * time.Second, KeepAliveConfig: keepAlive}, Config: c.Servers.toward(c.Key)}
	raw, err := dialer.DialContext(ctx, "tcp", c.Address)
	if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, errStranger) {
		return nil, reply{}, fmt.Errorf("%w: %w", ErrGone, err)
	} else if err != nil {
		return nil, reply{}, fmt.Errorf("cannot reach the sandbox's pod: %w", err)
	}
	conn := raw.(*tls.Conn)
	stop := context.AfterFunc(ctx, func() { _ = conn.NetConn().Close() })
	r.Version = version
	var answer reply
	if err = wire.Send(conn, r); err == nil {
		answer, err = talk(conn)
	}
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		_ = conn.Close()
		return nil, reply{}, err
	}
	return conn, answer, nil
}

func receive(conn *tls.Conn) (reply, error) { return receiveUpTo(conn, maxReply) }

func receiveUpTo(conn *tls.Conn, limit int) (reply, error) {
	r, err := wire.Receive[reply](conn, limit)
	if err != nil {
		return r, fmt.Errorf("the sandbox's pod did not answer: %w", err)
	}
	return r, r.err()
}

func (c Client) ask(ctx context.Context, r request, talk func(*tls.Conn) (reply, error)) (reply, error) {
	conn, answer, err := c.call(ctx, r, talk)
	if err == nil {
		_ = conn.Close()
	}
	return answer, err
}

func (c Client) status(ctx context.Context, r request, talk func(*tls.Conn) (reply, error)) (Status, error) {
	answer, err := c.ask(ctx, r, talk)
	if state := answer.Status.State; err == nil && state != service.Running && state != service.Paused {
		err = fmt.Errorf("the pod says that its sandbox is %.20q", state)
	}
	return answer.Status, err
}

// Start starts the pod's sandbox. Unless it is nil, archive writes what it starts from.
func (c Client) Start(ctx context.Context, s Start, archive func(io.Writer) error) (Status, error) {
	s.Archive = archive != nil
	return c.status(ctx, request{Start: &s}, func(conn *tls.Conn) (reply, error) {
		if s.Archive {
			if err := archive(frames{conn}); err != nil {
				return reply{}, err
			}
			if err := (frames{conn}).Close(); err != nil {
				return reply{}, err
			}
		}
		answer, err := receive(conn)
		if err != nil {
			return answer, err
		}
		return answer, wire.Send(conn, reply{})
	})
}

// Status also tells a pod whose sandbox is paused that it is still wanted.
func (c Client) Status(ctx context.Context) (Status, error) { return c.status(ctx, request{}, receive) }

// Update changes the deadline and the network.
func (c Client) Update(ctx context.Context, change service.Change) (Status, error) {
	return c.status(ctx, request{Update: &change}, receive)
}

// Pause stops the machine, and leaves it in the pod.
func (c Client) Pause(ctx context.Context, how sandbox.Stop) (Status, error) {
	return c.status(ctx, request{Pause: &pause{how.Save, how.Kill}}, receive)
}

// Resume undoes Pause.
func (c Client) Resume(ctx context.Context, deadline time.Time, memory bool) (Status, error) {
	return c.status(ctx, request{Resume: &resume{deadline, memory}}, receive)
}

// Export writes an archive of the sandbox, which is left as it was.
func (c Client) Export(ctx context.Context, to io.Writer) error {
	_, err := c.ask(ctx, request{Export: true}, func(conn *tls.Conn) (reply, error) {
		if err := unframe(to, conn); err != nil {
			return reply{}, err
		}
		return receive(conn)
	})
	return err
}

// Metrics returns the recent samples.
func (c Client) Metrics(ctx context.Context) ([]service.Sample, error) {
	answer, err := c.ask(ctx, request{Metrics: true}, receive)
	return answer.Samples, err
}

// Guest is a sandbox.Sandbox's.
func (c Client) Guest(ctx context.Context, r wire.Request) (sandbox.Conn, error) {
	conn, _, err := c.call(ctx, request{Open: &r}, receive)
	if err != nil {
		return nil, err
	}
	return conn, nil
}
