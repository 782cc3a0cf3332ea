package wire

import (
	"context"
	"errors"
	"io"

	"github.com/hashicorp/yamux"
)

// A Client is the host's side of the control link.
type Client struct {
	end     *hostEnd
	session *yamux.Session
}

// Connect begins a session, without waiting for the guest.
func Connect(link io.ReadWriteCloser) (*Client, error) {
	end, err := beginSession(link)
	if err != nil {
		return nil, err
	}
	session, err := yamux.Client(end, muxConfig())
	if err != nil {
		return nil, err
	}
	// A stream that the guest opens would hold memory here. No honest guest opens one.
	go func() {
		_, _ = session.AcceptStream()
		_ = session.Close()
	}()
	return &Client{end: end, session: session}, nil
}

// A Refusal is the guest's own account of why a request failed.
type Refusal struct{ Reply }

func (r *Refusal) Error() string { return r.Reply.Error }

// ReplyTo returns the reply that reports err, or success.
func ReplyTo(err error) Reply {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Reply
	}
	if err != nil {
		return Reply{Error: err.Error()}
	}
	return Reply{}
}

// Open makes a request, and returns its stream once the guest has agreed.
func (c *Client) Open(ctx context.Context, request Request) (Stream, error) {
	type result struct {
		stream Stream
		err    error
	}
	opened := make(chan result)
	go func() { // any step can block for as long as the guest likes
		raw, err := c.session.OpenStream()
		if err == nil {
			stop := context.AfterFunc(ctx, func() { _ = Stream{raw}.Close() })
			err = Ask(raw, request)
			stop()
		}
		select {
		case opened <- result{Stream{raw}, err}:
			if err == nil {
				return
			}
		case <-ctx.Done():
		}
		if raw != nil {
			_ = Stream{raw}.Close()
		}
	}()
	select {
	case r := <-opened:
		return r.stream, r.err
	case <-ctx.Done():
		return Stream{}, context.Cause(ctx)
	}
}

// Call makes a request that has nothing after its reply.
func (c *Client) Call(ctx context.Context, request Request) error {
	stream, err := c.Open(ctx, request)
	if err == nil {
		go stream.Close() // which waits for a guest that has stopped reading
	}
	return err
}

// Ping returns a channel that is closed when the guest program has shown that it runs, or the link has ended.
func (c *Client) Ping() <-chan struct{} {
	answered := make(chan struct{})
	go func() {
		_, _ = c.session.Ping()
		close(answered)
	}()
	return answered
}

// Ask sends a request and reads its Reply. The error is a *Refusal if the reply has one.
func Ask[T any](stream io.ReadWriter, request T) error {
	if err := Send(stream, request); err != nil {
		return err
	}
	reply, err := Receive[Reply](stream, MaxReply)
	if err == nil && reply.Error != "" {
		return &Refusal{reply}
	}
	return err
}

// Hold stops the host's writes between two segments, until release is called.
// A machine can be saved while it is held, once it has read what was sent.
func (c *Client) Hold() (release func()) {
	c.end.mu.Lock()
	return c.end.mu.Unlock
}

// Done is closed when the link has failed or was closed.
func (c *Client) Done() <-chan struct{} { return c.session.CloseChan() }

// Close closes the link.
func (c *Client) Close() error { return c.session.Close() }
