package local

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/wire"
)

// Stop implements sandbox.Sandbox.
func (s *Sandbox) Stop(ctx context.Context, how sandbox.Stop) (sandbox.Ending, error) {
	return s.await(ctx, supervisor.Request{Stop: &how})
}

// Wait implements sandbox.Sandbox.
func (s *Sandbox) Wait(ctx context.Context) (sandbox.Ending, error) {
	return s.await(ctx, supervisor.Request{Wait: true})
}

func (s *Sandbox) await(ctx context.Context, request supervisor.Request) (sandbox.Ending, error) {
	conn, err := s.control().Open(ctx, request)
	if _, refused := errors.AsType[*wire.Refusal](err); refused || err != nil && ctx.Err() != nil {
		return sandbox.Ending{}, err
	}
	if err == nil {
		defer conn.Close()
	}
	var ending sandbox.Ending
	switch {
	case s.lifeline != nil:
		if err != nil {
			_ = s.lifeline.CloseWrite()
		}
		ending, err = s.lastWord.hear(s.lifeline)
	case err != nil:
		return s.ended(err)
	default:
		ending, err = wire.Receive[sandbox.Ending](conn, wire.MaxReply)
	}
	if err != nil {
		return ending, supervisor.Lost(s.host.Dirs, s.record.Name)
	}
	if ending.Error != "" {
		return ending, errors.New(ending.Error)
	}
	return ending, nil
}

// A lastWord is the one message on a lifeline, for all who wait on a handle.
type lastWord struct {
	once   sync.Once
	ending sandbox.Ending
	err    error
}

func (l *lastWord) hear(lifeline net.Conn) (sandbox.Ending, error) {
	l.once.Do(func() {
		defer lifeline.Close()
		l.ending, l.err = wire.Receive[sandbox.Ending](lifeline, wire.MaxReply)
	})
	return l.ending, l.err
}

// ended says how a sandbox that no longer answers has ended, or else returns err.
func (s *Sandbox) ended(err error) (sandbox.Ending, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	s.awaitSettled(ctx)
	d := s.host.Dirs
	if now, _ := supervisor.ReadRecord(d, s.record.Name); now.Ending != nil && now.Receipt == s.record.Receipt {
		return *now.Ending, nil
	}
	if r, findErr := receipt.Find(d.Receipts(), s.record.Receipt); findErr == nil {
		if ending, ok := sandbox.EndingOf(r); ok {
			return ending, nil
		}
	}
	if errors.Is(err, io.EOF) {
		err = supervisor.Lost(d, s.record.Name)
	}
	return sandbox.Ending{}, err
}

// awaitSettled waits for a sandbox that is starting or stopping.
func (s *Sandbox) awaitSettled(ctx context.Context) sandbox.State {
	for {
		if state := s.State(); state != sandbox.Busy || ctx.Err() != nil {
			return state
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// Remove implements sandbox.Sandbox.
func (s *Sandbox) Remove(ctx context.Context, force bool) error {
	if s.awaitSettled(ctx) == sandbox.Running {
		if !force {
			return sandbox.StillRunning(s.record.Name)
		}
		if _, err := sandbox.Halt(ctx, s, sandbox.Stop{Kill: true}); err != nil && s.running() {
			return err
		}
	}
	if !s.record.Keep {
		s.host.Sweep()
		return nil
	}
	return supervisor.Remove(s.host.Dirs, s.record.Name)
}
