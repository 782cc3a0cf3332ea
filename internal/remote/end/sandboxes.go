package end

import (
	"context"
	"errors"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
)

func (e *End) handleSandbox(ctx context.Context, stream *link.Stream, r link.Request) {
	s, err := sandbox.Open(e.dirs, r.Name)
	switch {
	case err != nil && (r.Wait || r.Stop != nil):
		answer(stream, func() (supervisor.Ending, error) { return e.endingOf(r.Name, err) })
	case err != nil:
		reply(stream, err)
	case r.Supervisor:
		conn, err := supervisor.Dial(e.dirs, s.Name)
		if err != nil {
			err = s.CheckRunning()
		}
		if reply(stream, err) && conn != nil {
			link.Relay(stream, conn)
		}
	case r.Find != nil:
		answer(stream, func() (link.Listed, error) {
			if r.Find.Restart && !s.Running() {
				err = s.Restart(ctx, func(name string) string { return r.Find.Secrets[name] })
			}
			found := e.describe(s)
			if spec, err := supervisor.ReadSpec(e.dirs, s.Name); err == nil {
				found.Args = spec.Args
			}
			return found, err
		})
	case r.Change != nil:
		answer(stream, func() (supervisor.Outcome, error) { return e.change(ctx, s, *r.Change) })
	case r.Stop != nil:
		answer(stream, func() (supervisor.Ending, error) { return s.Stop(*r.Stop) })
	case r.Halt != nil:
		answer(stream, func() (supervisor.Ending, error) { return s.Halt(*r.Halt) })
	case r.Wait:
		answer(stream, func() (supervisor.Ending, error) { return s.Wait(ctx) })
	case r.Remove != nil:
		reply(stream, s.Remove(ctx, r.Remove.Force))
	default:
		reply(stream, errors.New("the request is empty"))
	}
}

// endingOf says how a sandbox that is gone ended, or else returns unknown.
func (e *End) endingOf(name string, unknown error) (supervisor.Ending, error) {
	if r, err := receipt.Find(e.dirs.Receipts(), name); err == nil {
		if ending, ok := sandbox.EndingOf(r); ok {
			return ending, nil
		}
	}
	return supervisor.Ending{}, unknown
}

// change takes or restores a snapshot. Behind a wall that cannot be saved, that is of the folders alone.
func (e *End) change(ctx context.Context, s *sandbox.Sandbox, c supervisor.Change) (supervisor.Outcome, error) {
	if c.Fork != "" {
		return supervisor.Outcome{}, errors.New("a sandbox on a server cannot be forked")
	}
	if t := e.taskOf(s.Project); t != nil && t.hasLightWall() {
		return t.changeFolders(ctx, c)
	}
	return s.Change(ctx, c)
}

func (t *task) hasLightWall() bool {
	r := t.receipt()
	return r != nil && r.Isolation != string(settings.VM)
}

func (e *End) describe(s *sandbox.Sandbox) link.Listed {
	l := link.Listed{Record: s.Record, State: s.State(), Notice: s.Notice}
	l.Snapshots, _ = s.Snapshots()
	if t := e.taskOf(s.Project); t != nil {
		l.Task, l.Project, l.Snapshots = t.id, t.Folders[0].Host, append(l.Snapshots, t.snapshots()...)
		l.FoldersOnly = t.hasLightWall()
	}
	return l
}

func (e *End) list() (rows []link.Listed, err error) {
	all, err := sandbox.List(e.dirs)
	for _, s := range all {
		rows = append(rows, e.describe(s))
	}
	return rows, err
}

func (e *End) jobs() ([]job.Record, error) {
	job.Recover(e.dirs)
	return job.List(e.dirs)
}
