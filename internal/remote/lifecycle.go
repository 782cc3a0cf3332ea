package remote

import (
	"context"
	"errors"
	"fmt"

	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/wire"
)

func (s *handle) Stop(ctx context.Context, how sandbox.Stop) (sandbox.Ending, error) {
	if s.gone != nil {
		return sandbox.Ending{}, s.gone
	}
	ending, err := call[sandbox.Ending](ctx, s.host, link.Request{Name: s.name, Stop: &how})
	s.saved.Store(err == nil && how.Save)
	return s.ended(ctx, ending, err)
}

func (s *handle) Wait(ctx context.Context) (sandbox.Ending, error) {
	ending, err := call[sandbox.Ending](ctx, s.host, link.Request{Name: s.name, Wait: true})
	if isRefusal(err) && s.task != nil { // it was cut off, and has files all the same
		ending, err = sandbox.Ending{Code: sandbox.StatusFailed, Reason: s.name + " left no exit status"}, nil
	}
	return s.ended(ctx, ending, err)
}

// ended fetches what the sandbox did, unless err says that it may not have ended.
func (s *handle) ended(ctx context.Context, ending sandbox.Ending, err error) (sandbox.Ending, error) {
	if err != nil || s.task == nil {
		return ending, s.goesOn(err)
	}
	if err := s.host.fetch(ctx, s.task.copy(), nil); err != nil {
		return ending, fmt.Errorf("%w; they stay on the server, and `jetable diff %s` tries again", err, s.record.Receipt)
	}
	return ending, nil
}

// goesOn adds the next step to the error of a connection that was lost while the sandbox ran.
func (s *handle) goesOn(err error) error {
	if errors.Is(err, sandbox.ErrLost) {
		return fmt.Errorf("%w, and %s goes on; `jetable attach %[2]s` returns to it", err, s.name)
	}
	return err
}

// Remove also fetches the results, which the server then has no reason to keep.
func (s *handle) Remove(ctx context.Context, force bool) error {
	server, err := s.host.connect(ctx)
	if err != nil {
		return err
	}
	t := s.task
	if _, err := s.find(ctx); err == nil {
		if err := s.host.do(ctx, link.Request{Name: s.name, Remove: &link.Remove{Force: force}}); err != nil || t == nil {
			return err
		}
	} else if t == nil || s.gone != nil && t.Done {
		return err
	}
	if t = t.copy(); t.Job != nil && t.Job.Attempt == nil && force { // which has its report to write
		_ = server.Do(link.Request{Task: t.ID, Interrupt: true})
		_ = t.Log(ctx, server, true, func(wire.Kind, []byte) error { return nil })
	}
	if err := t.Fetch(ctx, server, nil); err != nil && force {
		s.host.Say(err.Error())
		return t.Abandon(ctx, server)
	} else if err != nil {
		return fmt.Errorf("%w; its files stay on the server, unless you pass --force", err)
	}
	return nil
}

func (s *handle) Resume(ctx context.Context) error {
	found, err := ask(ctx, s.host, func(server *Server) (link.Listed, error) { return server.restart(s.name, s.task) })
	if s.host.Say(found.Notice); err == nil {
		s.record = s.own(found.Record)
		s.saved.Store(false)
	}
	return err
}

func (s *handle) Wake(ctx context.Context) error {
	if !s.saved.Load() {
		return nil
	}
	return s.Resume(ctx)
}
