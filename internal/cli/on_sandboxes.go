package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/cli/render"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/remote"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

func (w away) list(cmd *cobra.Command, _ []string) error {
	theirs, err := remote.Call[[]link.Listed](w.server, link.Request{List: true})
	if err != nil {
		return err
	}
	tasks, rows := remote.Tasks(w.dirs, w.server.Name), []listed{}
	for _, l := range theirs {
		row := listed{l.Record, sandbox.State(printable.Line(string(l.State))), append([]supervisor.Snapshot{}, l.Snapshots...)}
		row.Name, row.Receipt = printable.Line(l.Name), ""
		if i := slices.IndexFunc(tasks, func(t *remote.Task) bool { return t.ID == l.Task }); i >= 0 {
			row.Receipt, tasks = tasks[i].Receipt.ID, slices.Concat(tasks[:i], tasks[i+1:])
		}
		rows = append(rows, row)
	}
	switch {
	case flag(cmd, "json"):
		data, err := json.MarshalIndent(rows, "", "  ")
		fmt.Println(render.SafeJSON(data))
		return err
	case flag(cmd, "quiet"):
		for _, row := range rows {
			fmt.Println(row.Name)
		}
		return nil
	case len(rows) > 0:
		err = printSandboxes(rows)
	default:
		w.say("no sandbox is running or kept on " + w.server.Name)
	}
	for _, t := range tasks {
		if !t.Done {
			w.say(fmt.Sprintf("%s has results on the server; `jetable receipt %s` fetches them", t.Receipt.Sandbox, t.Receipt.ID))
		}
	}
	return err
}

func (w away) listJobs() error {
	records, err := remote.Call[[]job.Record](w.server, link.Request{Jobs: true})
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSTARTED\tOUTCOME")
	for _, r := range records {
		fmt.Fprintf(table, "%s\t%s\t%s\n", printable.Line(r.Name), r.Started.Local().Format(time.DateTime), printable.Line(string(r.Outcome)))
	}
	return table.Flush()
}

// open returns the named sandbox, started again if it is in one of those states, and its task, which may be nil.
func (w away) open(name string, wake ...sandbox.State) (*sandbox.Sandbox, *remote.Task, error) {
	parsed, err := settings.ParseName(name)
	if err != nil {
		return nil, nil, supervisor.Unknown(name)
	}
	t := w.task(parsed)
	found, err := w.server.Find(parsed, t, wake...)
	if found.Notice != "" {
		w.say(found.Notice)
	}
	if err == nil && t != nil && found.Task != t.ID { // another computer has since taken the name
		t = nil
	}
	return w.server.Sandbox(parsed, found.Record), t, err
}

// attend opens a task's ports and lends it the ssh-agent. t may be nil.
func (w away) attend(t *remote.Task) (remote.Ports, error) {
	if t == nil || t.Done {
		return nil, nil
	}
	ports, err := w.server.Publish(t.Receipt.Sandbox, t.Publish)
	if err != nil { // as while an earlier terminal has them
		w.say(err.Error())
	}
	w.sayPorts(ports.List())
	return ports, t.Sign(w.server)
}

func (w away) attachTo(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	s, t, err := w.open(args[0], sandbox.Saved)
	if t != nil && t.Job != nil {
		ports, _ := w.attend(t) // it may have ended
		defer ports.Close()
		return w.followJob(ctx, t, os.Stderr, false)
	}
	if _, refused := errors.AsType[*wire.Refusal](err); refused && t != nil {
		w.say(fmt.Sprintf("%s has ended; `jetable logs %[1]s` shows what it printed", t.Receipt.Sandbox))
		return w.wait(cmd, args)
	} else if err != nil {
		return err
	}
	return w.visit(ctx, s, t, func() (int, error) { return console.Attach(ctx, s) })
}

// visit puts a sandbox's command on this terminal. A failure to leaves the sandbox as it is.
func (w away) visit(ctx context.Context, s *sandbox.Sandbox, t *remote.Task, run func() (int, error)) error {
	ports, err := w.attend(t)
	if err != nil {
		ports.Close()
		return err
	}
	defer ports.Close()
	status, err := run()
	if err != nil && !errors.Is(err, console.ErrDetached) && !errors.Is(err, sandbox.ErrEnded) {
		return err
	}
	return w.conclude(ctx, s, t, supervisor.Stop{Code: status}, err)
}

func (w away) wait(cmd *cobra.Command, args []string) error {
	t := w.task(args[0])
	if t != nil && t.Job != nil {
		return w.followJob(cmd.Context(), t, io.Discard, false)
	}
	ending, err := remote.Call[supervisor.Ending](w.server, link.Request{Name: args[0], Wait: true})
	if _, refused := errors.AsType[*wire.Refusal](err); refused && t != nil { // it was cut off, and has files all the same
		ending, err = supervisor.Ending{Code: statusFailed, Reason: t.Receipt.Sandbox + " left no exit status"}, nil
	}
	return orElse(err, func() error { return w.sumUp(cmd.Context(), t, ending) })
}

func (w away) exec(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || cmd.ArgsLenAtDash() == 0 {
		return errors.New("no sandbox was named; use `jetable exec NAME -- COMMAND`")
	}
	s, t, err := w.open(args[0], sandbox.Saved)
	if err == nil && t != nil && t.SSH != nil {
		err = t.Sign(w.server)
	}
	if err != nil {
		return err
	}
	command := wire.Exec{Args: args[1:], Root: flag(cmd, "root")}
	if len(command.Args) == 0 {
		command.Args = loginShell
	}
	status, err := console.Run(cmd.Context(), s, command)
	if errors.Is(err, sandbox.ErrEnded) && w.server.Lost() {
		err = w.server.Explain(err)
	}
	stop := stopFor(status, err)
	if stop.Reason != "" {
		w.say(stop.Reason)
	}
	return exitStatus(stop.Code)
}

// each goes on past a name that fails.
func (w away) each(names []string, do func(name string) error) (failed error) {
	for _, name := range names {
		err := do(name)
		if status, ok := errors.AsType[exitStatus](err); ok {
			failed = status
		} else if err != nil {
			w.say(err.Error())
			failed = exitStatus(statusFailed)
		}
	}
	return failed
}

func (w away) stop(cmd *cobra.Command, names []string) error {
	return w.each(names, func(name string) error {
		found, err := w.server.Find(name, nil)
		t := w.task(name)
		switch {
		case err != nil && t != nil && t.Job != nil && w.server.Do(link.Request{Task: t.ID, Interrupt: true}) == nil:
			return nil // it had no sandbox yet
		case err != nil:
			return err
		case found.State != sandbox.Running:
			w.say(name + " is not running")
			return nil
		}
		how := supervisor.Stop{Save: flag(cmd, "save"), Kill: flag(cmd, "force")}
		_, err = remote.Call[supervisor.Ending](w.server, link.Request{Name: name, Halt: &how})
		return orElse(err, func() error { return w.sumUp(cmd.Context(), t, supervisor.Ending{}) })
	})
}

func (w away) startAgain(cmd *cobra.Command, names []string) error {
	ctx, attach := cmd.Context(), flag(cmd, "attach")
	if attach && len(names) > 1 {
		return errors.New("only one sandbox can have this terminal; name one, or leave out --attach")
	}
	return w.each(names, func(name string) error {
		s, t, err := w.open(name, sandbox.Saved, sandbox.Stopped)
		switch {
		case err != nil || !attach:
			return err
		case s.Command != "":
			return w.visit(ctx, s, t, func() (int, error) { return console.Attach(ctx, s) })
		}
		found, err := w.server.Find(s.Name, nil)
		if err != nil || len(found.Args) == 0 {
			return fmt.Errorf("%s has no command to run again; `jetable exec %[1]s` opens a shell in it", s.Name)
		}
		return w.visit(ctx, s, t, func() (int, error) {
			return console.RunRemote(ctx, s, wire.Exec{ID: supervisor.MainID, Args: found.Args})
		})
	})
}

// remove first fetches the results, which the server then has no reason to keep.
func (w away) remove(cmd *cobra.Command, names []string) error {
	ctx, force := cmd.Context(), flag(cmd, "force")
	return w.each(names, func(name string) error {
		t := w.task(name)
		if _, err := w.server.Find(name, nil); err == nil {
			if err := w.server.Do(link.Request{Name: name, Remove: &link.Remove{Force: force}}); err != nil {
				return err
			}
		} else if t == nil || t.Done {
			return err
		}
		if t == nil {
			return nil
		}
		if t.Job != nil && force { // which has its report to write
			_ = w.server.Do(link.Request{Task: t.ID, Interrupt: true})
			_ = t.Log(ctx, w.server, true, func(wire.Kind, []byte) error { return nil })
		}
		if err := t.Fetch(ctx, w.server, nil); err != nil && force {
			w.say(err.Error())
			return t.Abandon(ctx, w.server)
		} else if err != nil {
			return fmt.Errorf("%w; its files stay on the server, unless you pass --force", err)
		}
		if waiting, _ := t.Receipt.HeldChanges(); len(waiting) > 0 {
			w.say(t.Receipt.Sandbox + " left " + receipt.Count(len(waiting), "held change") + "; `jetable apply " + t.Receipt.ID + "` still works")
		}
		return nil
	})
}
