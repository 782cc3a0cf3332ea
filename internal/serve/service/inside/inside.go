// Package inside runs commands and handles files in a sandbox of the service, whatever the client's protocol.
//
// It distrusts the guest. What it holds of an answer is limited, and an
// answer that is cut short or out of order is an error.
package inside

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/wire"
)

// The account and the folders that programs written for hosted sandboxes expect.
const (
	User    = "user"
	Home    = "/home/user"
	WorkDir = "/vercel/sandbox"
)

// Alias returns what every sandbox of the service must be set up with.
func Alias() *wire.Alias { return &wire.Alias{Name: User, Home: Home, Dirs: []string{WorkDir}} }

// More kinds of refusal.
const (
	// Gone is a sandbox that was killed or paused, or whose answer broke off.
	Gone    service.Kind = http.StatusBadGateway
	NoSpace service.Kind = http.StatusInsufficientStorage
)

// maxItems is the most bytes in an answer that is held whole.
const maxItems = 32 << 20

// A Guest makes requests of one sandbox. Its errors are *service.Error, but for the host's own failures.
type Guest func(context.Context, wire.Request) (wire.Conn, error)

// Of returns the guest of a sandbox.
func Of(backend service.Backend, id string) Guest {
	return func(ctx context.Context, r wire.Request) (wire.Conn, error) {
		return service.Guest(ctx, backend, id, r)
	}
}

// Absent returns err, with the kind Gone if it says that a sandbox is not there or does not run.
func Absent(err error) error {
	switch service.KindOf(err) {
	case service.NotFound:
		return Gone.Errorf("%v", err)
	case service.Conflict: // by the words "was not found" E2B's SDK tells one that does not run from one that it cannot reach
		return Gone.Errorf("a running sandbox was not found: %v", err)
	}
	return err
}

func refused(refusal *wire.Refusal) error {
	kind := service.Internal
	switch cause := refusal.Cause; {
	case cause == wire.NotFound:
		kind = service.NotFound
	case cause == wire.Exists:
		kind = service.Conflict
	case cause == wire.Invalid, refusal.Status != 0:
		kind = service.Invalid
	case cause == wire.Denied:
		kind = service.Forbidden
	case cause == wire.NoUser:
		kind = service.Unauthorized
	case cause == wire.NoSpace:
		kind = NoSpace
	case cause == wire.Exhausted:
		kind = service.OverQuota
	}
	text := refusal.Error()
	return kind.Errorf("%s", printable.Line(text[:min(len(text), 8<<10)]))
}

// Senseless is the error for an answer that no honest guest gives.
func Senseless() error { return service.Internal.Errorf("the sandbox's answer makes no sense") }

// An Answer is what follows the guest's reply. It ends with its context, and must be closed.
type Answer struct {
	ctx  context.Context
	conn wire.Conn
	in   *bufio.Reader
	left *io.LimitedReader
	stop func() bool
}

// Ask makes a request whose answer has parts.
func (g Guest) Ask(ctx context.Context, r wire.Request) (*Answer, error) {
	conn, err := g(ctx, r)
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok {
		return nil, refused(refusal)
	}
	if errors.Is(err, io.EOF) {
		return nil, brokeOff()
	}
	if err != nil {
		return nil, Absent(err)
	}
	left := &io.LimitedReader{R: conn, N: 1 << 62}
	return &Answer{ctx, conn, bufio.NewReader(left), left, context.AfterFunc(ctx, func() { _ = conn.Close() })}, nil
}

func brokeOff() error {
	return Gone.Errorf("the sandbox stopped answering; it may have been killed or paused")
}

// Next returns the next part, or io.EOF after the last.
func (a *Answer) Next() (wire.Part, error) {
	part, err := wire.ReadPart(a.in)
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok {
		return part, refused(refusal)
	}
	switch {
	case err == nil, errors.Is(err, io.EOF):
		return part, err
	case a.ctx.Err() != nil:
		return part, a.ctx.Err()
	case a.left.N == 0:
		return part, service.TooLarge.Errorf("the answer is over %d MiB; ask for less at once", maxItems>>20)
	}
	return part, brokeOff()
}

// Close tells the guest that no more is wanted.
func (a *Answer) Close() {
	a.stop()
	_ = a.conn.Close()
}

// collect returns what pick finds in each part of a whole answer.
func collect[T any](a *Answer, pick func(wire.Item) *T) (all []T, err error) {
	defer a.Close()
	const maxCount = 100_000 // since a few bytes make a whole T
	for a.left.N = maxItems; len(all) <= maxCount; {
		part, err := a.Next()
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if err != nil {
			return nil, err
		}
		found := pick(part.Item)
		if found == nil {
			return nil, Senseless()
		}
		if all = append(all, *found); maxItems-a.left.N > service.MaxBody || len(all) > maxCount/32 {
			if _, err := service.Bulky(a.ctx); err != nil {
				return nil, err
			}
		}
	}
	return nil, service.TooLarge.Errorf("the answer has over %d entries; ask for less at once", maxCount)
}

func all[T any](ctx context.Context, g Guest, r wire.Request, pick func(wire.Item) *T) ([]T, error) {
	a, err := g.Ask(ctx, r)
	if err != nil {
		return nil, err
	}
	return collect(a, pick)
}

func only[T any](all []T, err error) (one T, _ error) {
	if err != nil {
		return one, err
	}
	if len(all) != 1 {
		return one, Senseless()
	}
	return all[0], nil
}
