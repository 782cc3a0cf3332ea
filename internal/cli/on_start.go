package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/remote"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/wire"
)

// launchAway runs an order on the server that its settings name. A job in the background prints only its name.
func (a *app) launchAway(ctx context.Context, order remote.Order, background bool) error {
	order.Dirs, order.Confirm = a.dirs, a.confirm
	plan, err := remote.Prepare(order)
	if err != nil {
		return err
	}
	return a.connect(ctx, order.Settings.On, func(w away) error {
		t, detach := plan.Task(), order.Settings.Detach && !background
		var ports remote.Ports
		if !detach {
			if ports, err = w.server.Publish(plan.Name(), t.Publish); err != nil {
				return err
			}
			defer ports.Close()
		}
		started, err := w.begin(ctx, plan)
		if err != nil {
			return err
		}
		for _, notice := range started.Notices {
			w.say(notice)
		}
		s, command := w.server.Sandbox(plan.Name(), started.Record), wire.Exec{ID: supervisor.MainID, Args: started.Args}
		if detach {
			if t.Job == nil {
				interactive := order.AgentRuns || slices.Equal(order.Args, loginShell)
				err = s.Detach(ctx, supervisor.Detach{Exec: console.Unattended(command, interactive)})
			}
			if err != nil {
				return w.conclude(ctx, s, t, stopFor(0, err), err)
			}
			fmt.Println(s.Name)
			w.sayUnattended(t)
			return nil
		}
		w.sayPorts(ports.List())
		if err := t.Sign(w.server); err != nil {
			return err
		}
		switch {
		case background:
			fmt.Println(s.Name)
			return w.followJob(ctx, t, io.Discard, true)
		case t.Job != nil:
			return w.followJob(ctx, t, os.Stderr, true)
		}
		status, err := console.RunRemote(ctx, s, command)
		return w.conclude(ctx, s, t, stopFor(status, err), err)
	})
}

// begin starts a task, unless the user gives up first.
func (w away) begin(ctx context.Context, plan *remote.Plan) (link.Started, error) {
	ctx, stop := console.Interruptible(ctx)
	defer stop()
	defer context.AfterFunc(ctx, w.server.Close)()
	started, err := plan.Start(w.server)
	if err != nil && plan.Task().Receipt != nil {
		w.say("the job may have begun; `jetable attach " + plan.Name() + "` finds out")
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return started, err
}

// sayUnattended names what a task lacks while nobody is attached.
func (w away) sayUnattended(t *remote.Task) {
	if len(t.Publish) > 0 {
		w.say("its ports answer here during `jetable attach " + t.Receipt.Sandbox + "` or `jetable publish --name " + t.Receipt.Sandbox + "`")
	}
	if t.SSH != nil {
		w.say("your ssh-agent signs only during `jetable attach " + t.Receipt.Sandbox + "`")
	}
}

// goesOn is the error for a connection that was lost while a sandbox ran.
func (w away) goesOn(name string) error {
	return fmt.Errorf("the connection to %s was lost, and %s goes on; `jetable attach %[2]s` returns to it", w.server.Name, name)
}

func (w away) sayLeft(name string) {
	w.say(fmt.Sprintf("%s goes on; `jetable attach %[1]s` returns to it, and `jetable stop %[1]s` stops it", name))
}

// conclude follows the end of a sandbox's command on this terminal, which ran into err. t may be nil.
func (w away) conclude(ctx context.Context, s *sandbox.Sandbox, t *remote.Task, stop supervisor.Stop, err error) error {
	request := link.Request{Name: s.Name, Wait: true}
	switch cutShort := errors.Is(err, sandbox.ErrEnded); {
	case errors.Is(err, console.ErrDetached):
		w.sayLeft(s.Name)
		return nil
	case cutShort && s.HasCommand(ctx):
		w.say(s.Name + " was attached from another terminal")
		return nil
	case err == nil && s.Stay:
		return exitStatus(stop.Code)
	case err != nil && !cutShort:
		request = link.Request{Name: s.Name, Stop: &stop}
	}
	ending, err := remote.Call[supervisor.Ending](w.server, request)
	if errors.Is(err, remote.ErrLost) {
		return w.goesOn(s.Name)
	} else if err != nil {
		return err
	}
	if s.Keep {
		defer w.say(fmt.Sprintf("%s is kept; `jetable start -a %[1]s` goes on with it, and `jetable rm %[1]s` removes it", s.Name))
	}
	return w.sumUp(ctx, t, ending)
}

// sumUp fetches what a sandbox did, says so, and returns jetable's exit status. t may be nil.
func (w away) sumUp(ctx context.Context, t *remote.Task, ending supervisor.Ending) error {
	if ending.Reason != "" {
		w.say(ending.Reason)
	}
	if t != nil {
		if err := t.Fetch(ctx, w.server, nil); err != nil {
			return fmt.Errorf("%w; they stay on the server, and `jetable diff %s` tries again", err, t.Receipt.ID)
		}
		w.summarize(t.Receipt.ID)
	}
	if ending.Code != 0 {
		return exitStatus(ending.Code)
	}
	return nil
}

// followJob shows a job's progress to its end. Ctrl-C stops it if this jetable owns it. Any other signal leaves it running.
func (w away) followJob(ctx context.Context, t *remote.Task, screen io.Writer, owns bool) error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	name := t.Receipt.Sandbox
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	following, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	go func() {
		for s := range signals {
			if owns && s == syscall.SIGINT {
				owns = false // a second one does not wait
				go func() { _ = w.server.Do(link.Request{Task: t.ID, Interrupt: true}) }()
			} else {
				leave(console.ErrDetached)
			}
		}
	}()
	lines := &remote.Lines{Each: func(line string) { fmt.Fprintln(screen, w.hint(line)) }}
	err := t.Log(following, w.server, true, func(_ wire.Kind, data []byte) error {
		_, err := lines.Write(data)
		return err
	})
	signal.Stop(signals)
	close(signals)
	switch {
	case errors.Is(err, console.ErrDetached):
		w.sayLeft(name)
		return nil
	case errors.Is(err, remote.ErrLost):
		return w.goesOn(name)
	case err != nil:
		w.say(err.Error())
	}
	if err := w.sumUp(ctx, t, supervisor.Ending{}); err != nil {
		return err
	}
	if t.Receipt.Running() {
		w.sayUnattended(t)
	}
	if t.Job.Outcome == job.Running {
		return fmt.Errorf("%s did not say how the job ended; `jetable attach %s` asks again", w.server.Name, name)
	}
	return exitStatus(t.Job.Outcome.Status())
}
