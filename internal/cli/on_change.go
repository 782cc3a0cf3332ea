package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/remote"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
)

func (w away) change(name string, c supervisor.Change) (supervisor.Outcome, error) {
	outcome, err := remote.Call[supervisor.Outcome](w.server, link.Request{Name: name, Change: &c})
	if outcome.Notice != "" {
		w.say(outcome.Notice)
	}
	return outcome, err
}

func (w away) snapshot(cmd *cobra.Command, args []string) (err error) {
	switch remove := flag(cmd, "rm"); {
	case len(args) == 1 && remove:
		return errors.New("no snapshot was named; use `jetable snapshot --rm NAME TAG`")
	case remove:
		_, err = w.change(args[0], supervisor.Change{Forget: args[1]})
		return err
	case len(args) == 2:
		_, err = w.change(args[0], supervisor.Change{Snapshot: args[1]})
		return err
	}
	found, err := w.server.Find(args[0], nil)
	if err != nil || len(found.Snapshots) == 0 {
		return orElse(err, func() error {
			w.say(fmt.Sprintf("%s has no snapshot; `jetable snapshot %[1]s TAG` takes one", args[0]))
			return nil
		})
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TAG\tTAKEN\tHOLDS")
	for _, snapshot := range found.Snapshots {
		holds := "disk, folders"
		if snapshot.Memory {
			holds = "memory, " + holds
		} else if found.FoldersOnly {
			holds = "folders"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", printable.Line(snapshot.Tag), snapshot.Taken.Local().Format(time.DateTime), holds)
	}
	return table.Flush()
}

func (w away) restore(_ *cobra.Command, args []string) error {
	outcome, err := w.change(args[0], supervisor.Change{Restore: args[1]})
	if err != nil {
		return err
	}
	w.say(printable.Line(fmt.Sprintf("restored %s and %s of its copy; `jetable restore %[1]s %[3]s` takes that back",
		args[0], receipt.Count(len(outcome.Files.Done), "path"), printable.Word(outcome.Undo))))
	for _, p := range append(outcome.Files.Kept, outcome.Files.Failed...) {
		w.say(printable.Line("cannot change " + p.Path + ": " + p.Reason))
		err = exitStatus(statusFailed)
	}
	return err
}

// here returns the sandbox that --name gives, or else the one that runs for this folder or one above it.
func (w away) here(cmd *cobra.Command) (*sandbox.Sandbox, *remote.Task, error) {
	if name, _ := cmd.Flags().GetString("name"); name != "" {
		return w.open(name)
	}
	dir, err := currentFolder()
	if err != nil {
		return nil, nil, err
	}
	rows, err := remote.Call[[]link.Listed](w.server, link.Request{List: true})
	var names []string
	for _, t := range remote.Tasks(w.dirs, w.server.Name) {
		for _, row := range rows {
			if row.Task == t.ID && row.State == sandbox.Running && strings.HasPrefix(dir+"/", t.Receipt.Project+"/") {
				names = append(names, t.Receipt.Sandbox)
			}
		}
	}
	switch {
	case err != nil:
		return nil, nil, err
	case len(names) == 0:
		return nil, nil, fmt.Errorf("no sandbox is running on %s for this folder; name one with --name", w.server.Name)
	case len(names) > 1:
		return nil, nil, fmt.Errorf("several sandboxes run for this folder; choose with --name from %s", receipt.Some(names))
	}
	return w.open(names[0])
}

func (w away) allow(cmd *cobra.Command, rules []string) error {
	if len(rules) == 0 {
		return errors.New("no rule was given; use `jetable allow HOST`")
	}
	s, t, err := w.here(cmd)
	if err == nil {
		err = s.Call(cmd.Context(), supervisor.Request{Allow: rules})
	}
	if err == nil && t != nil {
		err = t.Widen(cmd.Context(), rules)
	}
	if err != nil {
		return err
	}
	w.say(s.Name + " may now reach " + strings.Join(rules, ", "))
	if !flag(cmd, "save") {
		return nil
	} else if t == nil {
		return errors.New("the rules were not saved, since the sandbox's project is on another computer")
	}
	path, err := settings.SaveAllow(w.dirs, t.Receipt.Project, rules)
	if err == nil {
		w.say("saved " + strings.Join(rules, ", ") + " in " + path)
	}
	return err
}

// publish listens here until it is interrupted, on the ports given, or else on those that the sandbox was started with.
func (w away) publish(cmd *cobra.Command, args []string) error {
	if flag(cmd, "rm") {
		return errors.New("a server's ports are published only while a jetable here listens; end that one")
	}
	s, t, err := w.here(cmd)
	if err != nil {
		return err
	}
	var wanted []settings.Publish
	for _, arg := range args {
		p, err := settings.ParsePublish(arg)
		if err != nil {
			return fmt.Errorf("bad port %.60q: %w", arg, err)
		}
		wanted = append(wanted, p)
	}
	if len(wanted) == 0 && t != nil {
		wanted = t.Publish
	}
	if len(wanted) == 0 {
		return errors.New("no port was given; use `jetable publish PORT`")
	}
	ports, err := w.server.Publish(s.Name, wanted)
	if err != nil {
		return err
	}
	defer ports.Close()
	ctx, stop := console.Interruptible(cmd.Context())
	defer stop()
	for _, p := range ports.List() {
		fmt.Printf("localhost:%d -> %d\n", p.Host, p.Guest)
	}
	w.say("the ports answer until Ctrl-C")
	ended := make(chan error, 1)
	go func() {
		_, err := remote.Call[supervisor.Ending](w.server, link.Request{Name: s.Name, Wait: true})
		ended <- err
	}()
	select {
	case <-ctx.Done():
		return nil
	case err := <-ended:
		return err
	}
}
