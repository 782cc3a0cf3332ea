package remote

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/wire"
)

// StartRace implements job.Runner. Each attempt is a task with a copy of its own, and one process on the server runs them all.
func (h *Host) StartRace(ctx context.Context, e job.Entry) (job.Course, error) {
	plans, whole := make([]*plan, len(e.Requests)), &link.Race{Name: e.Name, Prompt: e.Instructions.Path == "", First: e.First}
	for i, r := range e.Requests {
		var err error
		if plans[i], err = h.prepare(ctx, r, e.Instructions); err != nil {
			return nil, err
		}
		plans[i].task.Job = e.Entered(i)
		whole.Tasks = append(whole.Tasks, plans[i].task.ID)
	}
	plans[0].start.Job.Race = whole
	server, err := h.connect(ctx)
	if err != nil {
		return nil, err
	}
	ctx, stop := h.Interruptible(ctx)
	defer stop()
	defer context.AfterFunc(ctx, server.Close)()
	c := &race{host: h}
	for _, p := range plans {
		c.tasks = append(c.tasks, p.task)
	}
	if begun, err := enter(server, plans); err != nil && begun && errors.Is(err, sandbox.ErrLost) {
		h.Say("the race may have begun; `jetable wait " + e.Name + "` finds out")
		return nil, cmp.Or(context.Cause(ctx), err)
	} else if err != nil {
		for _, t := range c.tasks {
			if t.Receipt != nil {
				_ = os.RemoveAll(t.Receipt.Dir)
			}
		}
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return c, nil
}

// enter sends the same files for each plan, and then the plans. begun says that the server was told to go.
func enter(s *Server, plans []*plan) (begun bool, err error) {
	for _, p := range plans {
		if p.sent, p.hidden = plans[0].sent, plans[0].hidden; err == nil {
			err = p.send(s)
		}
	}
	if err != nil {
		return false, err
	}
	defer func() { err = s.Explain(err) }()
	stream, err := s.link.Open(link.Request{Task: plans[0].task.ID, Start: &plans[0].start})
	if err != nil {
		return false, err
	}
	defer stream.Close()
	for _, p := range plans[1:] {
		if err := wire.Ask(stream, link.Request{Task: p.task.ID, Start: &p.start}); err != nil {
			return false, err
		}
	}
	return true, wire.Ask(stream, true)
}

// FindRace implements job.Runner.
func (h *Host) FindRace(name string) (job.Course, bool) {
	c := &race{host: h}
	first := Named(h.Dirs, h.name, job.AttemptName(name, 1))
	if first == nil || first.Job == nil || first.Job.Attempt == nil {
		return nil, false
	}
	for n := 1; n <= first.Job.Attempt.Of; n++ {
		if t := Named(h.Dirs, h.name, job.AttemptName(name, n)); t != nil && t.Job != nil && t.Job.Attempt != nil {
			c.tasks = append(c.tasks, t)
		}
	}
	return c, true
}

// A race is a job.Course on a server.
type race struct {
	host  *Host
	tasks []*Task
}

func (c *race) Attempts(ctx context.Context) (all []job.Record, over bool, err error) {
	for _, t := range c.tasks {
		if !t.Done {
			if err := c.host.fetch(ctx, t, nil); err != nil {
				return nil, false, err
			}
		}
		all = append(all, *t.Job)
	}
	return all, !slices.ContainsFunc(c.tasks, func(t *Task) bool { return t.Job.Outcome == job.Running || !t.Final && !t.Done && t.Receipt.Running() }), nil
}

func (c *race) Interrupt(ctx context.Context) error {
	if err := c.host.do(ctx, link.Request{Task: c.tasks[0].ID, Interrupt: true}); !isRefusal(err) { // or it has ended
		return err
	}
	return nil
}
