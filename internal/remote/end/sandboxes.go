package end

import (
	"context"
	"errors"

	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/settings"
)

func (e *End) handleSandbox(ctx context.Context, stream *link.Stream, r link.Request) {
	host, notice := local.At(e.dirs), ""
	if r.Find != nil {
		host.Notices = func(text string) { notice = text }
	}
	s, err := host.Get(r.Name)
	switch {
	case err != nil && (r.Wait || r.Stop != nil):
		answer(stream, func() (sandbox.Ending, error) {
			if ending, _, ok := host.Ended(ctx, r.Name); ok {
				return ending, nil
			}
			return sandbox.Ending{}, err
		})
	case err != nil:
		reply(stream, err)
	case r.Supervisor:
		if conn, err := s.Connect(ctx); reply(stream, err) {
			link.Relay(stream, conn)
		}
	case r.Find != nil:
		answer(stream, func() (link.Listed, error) {
			if r.Find.Restart && s.State() != sandbox.Running {
				if err := s.ResumeWith(ctx, func(name string) string { return r.Find.Secrets[name] }); err != nil {
					return link.Listed{}, err
				}
			}
			info, err := s.Inspect(ctx)
			found := e.describe(info)
			found.Notice = notice
			return found, err
		})
	case r.Change != nil:
		answer(stream, func() (sandbox.Outcome, error) { return e.change(ctx, s, *r.Change) })
	case r.Stop != nil:
		answer(stream, func() (sandbox.Ending, error) { return s.Stop(context.WithoutCancel(ctx), *r.Stop) })
	case r.Halt != nil:
		answer(stream, func() (sandbox.Ending, error) { return sandbox.Halt(context.WithoutCancel(ctx), s, *r.Halt) })
	case r.Wait:
		answer(stream, func() (sandbox.Ending, error) { return s.Wait(ctx) })
	case r.Remove != nil:
		reply(stream, s.Remove(ctx, r.Remove.Force))
	default:
		reply(stream, errors.New("the request is empty"))
	}
}

// change rewinds, or takes or restores a snapshot. Behind a wall that cannot be saved, a snapshot is of the folders alone.
func (e *End) change(ctx context.Context, s *local.Sandbox, c sandbox.Change) (sandbox.Outcome, error) {
	if c.Fork != "" {
		return sandbox.Outcome{}, errors.New("a sandbox on a server cannot be forked")
	}
	if host := local.At(e.dirs); c.Rewind != nil {
		r, err := host.Receipt(s.Record().Receipt, s.Record().Project)
		if err != nil {
			return sandbox.Outcome{}, err
		}
		return host.Rewind(ctx, r, *c.Rewind)
	}
	if t := e.taskOf(s.Record().Project); t != nil && t.hasLightWall() {
		return t.changeFolders(ctx, c)
	}
	return s.Change(ctx, c)
}

func (t *task) hasLightWall() bool {
	r := t.receipt()
	return r != nil && !settings.Wall(r.Isolation).Has(settings.Saves)
}

func (e *End) describe(s sandbox.Info) link.Listed {
	l := link.Listed{Record: s.Record, State: s.State, Snapshots: s.Snapshots, Args: s.Args}
	if t := e.taskOf(s.Project); t != nil {
		l.Task, l.Project, l.Snapshots = t.id, t.Folders[0].Host, append(l.Snapshots, t.snapshots()...)
		l.FoldersOnly = t.hasLightWall()
	}
	return l
}

func (e *End) list(ctx context.Context) (rows []link.Listed, err error) {
	all, err := local.At(e.dirs).List(ctx)
	for _, s := range all {
		rows = append(rows, e.describe(s))
	}
	return rows, err
}

func (e *End) jobs() ([]job.Record, error) {
	job.Recover(e.dirs)
	return job.List(e.dirs)
}
