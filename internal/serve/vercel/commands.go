package vercel

import (
	"cmp"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/inside"
	"github.com/jetable/jetable/internal/wire"
)

type commandView struct {
	ID        string   `json:"id"`
	Session   string   `json:"sessionId"`
	Name      string   `json:"name"`
	Args      []string `json:"args"`
	Cwd       string   `json:"cwd"`
	StartedAt int64    `json:"startedAt"`
	ExitCode  *int     `json:"exitCode"`
	Duration  *int64   `json:"durationMs,omitempty"`
}

type commandReply struct {
	Command commandView `json:"command"`
	Written int64       `json:"bytesWritten"`
}

func (c *call) command(id string, t wire.TaskState) commandReply {
	v := commandView{ID: id, Session: c.r.PathValue("id"), Args: []string{}, Cwd: t.Dir, StartedAt: t.Started.UnixMilli()}
	if len(t.Args) > 0 {
		v.Name, v.Args = t.Args[0], t.Args[1:]
	}
	if t.End != nil {
		v.ExitCode, v.Duration = &t.End.Status, new(t.End.After.Milliseconds())
	}
	return commandReply{v, t.Written}
}

type runRequest struct {
	Command, Cwd                  string
	Args                          []string
	Env                           map[string]string
	Sudo, Wait, Logs, AttachStdin bool
	Timeout                       float64
}

func run(c *call, r runRequest) error {
	timeout, invalid := milliseconds("timeout", r.Timeout)
	s, guest, err := c.running()
	if err := cmp.Or(invalid, err); err != nil {
		return err
	}
	e := wire.Exec{Args: append([]string{r.Command}, r.Args...), Dir: resolve("", r.Cwd), User: inside.User, Root: r.Sudo, NoInput: !r.AttachStdin}
	t, err := inside.Start(s, e, r.Env)
	if err != nil {
		return err
	}
	t.Start.Keep, t.Start.Timeout = true, timeout
	if !r.Wait {
		return c.reportTask(guest, t)
	}
	if t.Follow = wire.FollowEnd; r.Logs {
		t.Follow = wire.FollowAll
	}
	return c.stream(guest, t, func(out *lines, f *inside.Followed) error {
		if err := send(out, c.command(t.ID, f.State)); err != nil {
			return err
		}
		if err := out.relay(f); err != nil {
			return err
		}
		return send(out, c.command(t.ID, f.State))
	})
}

func (c *call) reportTask(guest inside.Guest, t wire.Task) error {
	state, err := guest.Task(c.ctx, t)
	return answer(c, c.command(t.ID, state), err)
}

// withTask makes a request about the command in the path.
func (c *call) withTask(t wire.Task, serve func(inside.Guest, wire.Task) error) error {
	_, guest, err := c.running()
	if err != nil {
		return err
	}
	t.ID = c.r.PathValue("cmd")
	return serve(guest, t)
}

func getCommand(c *call) error {
	if c.r.URL.Query().Get("wait") != "true" {
		return c.withTask(wire.Task{Op: wire.TaskGet}, c.reportTask)
	}
	return c.withTask(wire.Task{Op: wire.TaskGet, Follow: wire.FollowEnd}, func(guest inside.Guest, t wire.Task) error {
		return c.stream(guest, t, func(out *lines, f *inside.Followed) error {
			if f.Wait(func(wire.Kind, []byte) error { return inside.Senseless() }) != nil {
				abort() // the SDK asks again, and is told why
			}
			return send(out, c.command(t.ID, f.State))
		})
	})
}

func logs(c *call) error {
	return c.withTask(wire.Task{Op: wire.TaskGet, Follow: wire.FollowAll}, func(guest inside.Guest, t wire.Task) error {
		return c.stream(guest, t, (*lines).relay)
	})
}

func kill(c *call, r struct{ Signal int }) error {
	if r.Signal < 1 || r.Signal > 64 {
		return service.Invalid.Errorf("%d is not a signal", r.Signal)
	}
	return c.withTask(wire.Task{Op: wire.TaskSignal, Signal: r.Signal}, c.reportTask)
}

func input(c *call, r wire.Input) error {
	if r.Offset != nil && *r.Offset < 0 {
		return service.Invalid.Errorf("the offset cannot be negative")
	}
	err := c.withTask(wire.Task{Op: wire.TaskInput, Input: &r}, c.reportTask)
	if service.KindOf(err) == service.Invalid { // by this code the SDK knows to stop piping
		return fault{"command_stdin_unavailable", err.Error()}
	}
	return err
}
