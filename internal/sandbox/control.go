package sandbox

import (
	"cmp"
	"context"
	"time"

	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/wire"
)

// Control is the client of a sandbox's supervisor, for the hosts that can connect to that.
type Control func(context.Context) (Conn, error)

// Open makes a request, and returns its connection once the supervisor has agreed.
func (connect Control) Open(ctx context.Context, request supervisor.Request) (Conn, error) {
	conn, err := connect(ctx)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })()
	if err := wire.Ask(conn, request); err != nil {
		_ = conn.Close()
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, err
	}
	return conn, nil
}

// Call makes a request that has nothing after its reply.
func (connect Control) Call(ctx context.Context, request supervisor.Request) error {
	return closed(connect.Open(ctx, request))
}

func closed(conn Conn, err error) error {
	if err != nil {
		return err
	}
	return conn.Close()
}

// Guest is a Sandbox's.
func (connect Control) Guest(ctx context.Context, r wire.Request) (Conn, error) {
	return connect.Open(ctx, supervisor.Request{Guest: &r})
}

// Allow is an Allower's.
func (connect Control) Allow(ctx context.Context, rules []string) error {
	return connect.Call(ctx, supervisor.Request{Allow: rules})
}

// Detach is a Sandbox's, and brings its record up to date.
func (connect Control) Detach(ctx context.Context, d Detach, record *Record) error {
	if d.Exec != nil {
		d.Exec.Dir = cmp.Or(d.Exec.Dir, record.Workdir)
	}
	if err := connect.Call(ctx, supervisor.Request{Detach: &d}); err != nil {
		return err
	}
	record.Detached, record.Stay = true, d.Stay
	return nil
}
