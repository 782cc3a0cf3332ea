package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/remote"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// withReceipt runs a command that takes a receipt. One that is a server's is brought up to date first.
func (a *app) withReceipt(cmd *cobra.Command, args []string, local func(*cobra.Command, []string) error) error {
	run := func() error { return local(cmd, args) }
	id, paths := args, []string(nil)
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		id, paths = args[:dash], args[dash:]
	}
	server, given, err := onFlag(cmd)
	if err != nil || given && server == "" || flag(cmd, "list") || len(id) > 1 {
		return orElse(err, run)
	}
	if given {
		if a.chosen, err = a.receiptOn(server, id); err != nil {
			return err
		}
	}
	r, err := a.findReceipt(id)
	if err != nil || r.On == "" || cmd.Name() == "undo" {
		return run()
	}
	t, err := remote.Of(r)
	wantsLog := cmd.Name() == "logs" && !flag(cmd, "network")
	if a.chosen = r; err != nil || t.Done && !wantsLog {
		return orElse(err, run)
	}
	ctx, reached := cmd.Context(), false
	err = a.connect(ctx, r.On, func(w away) error {
		switch {
		case wantsLog:
			return w.log(ctx, t, flag(cmd, "follow"))
		case flag(cmd, "follow") || cmd.Name() == "logs":
			return w.followEvents(ctx, t, run)
		}
		dir, _ := os.Getwd()
		err := t.Fetch(ctx, w.server, r.Select(dir, paths))
		reached = err == nil
		return err
	})
	if _, isStatus := errors.AsType[exitStatus](err); reached {
		return run()
	} else if err != nil && !isStatus && cmd.Name() != "logs" {
		return fmt.Errorf("%w; none of your files was changed, so try again, or use what was fetched before with --on %s", err, settings.Local)
	}
	return err
}

// receiptOn is findReceipt among one server's.
func (a *app) receiptOn(server string, id []string) (*receipt.Receipt, error) {
	dir, _ := currentFolder()
	var found *receipt.Receipt
	for _, t := range remote.Tasks(a.dirs, server) {
		switch r := t.Receipt; {
		case len(id) == 0:
			if strings.HasPrefix(dir+"/", r.Project+"/") && (found == nil || len(r.Project) > len(found.Project)) {
				found = r
			}
		case strings.EqualFold(r.Sandbox, id[0]):
			return r, nil
		}
	}
	if len(id) > 0 {
		r, err := a.findReceipt(id)
		if err == nil && r.On != server {
			err = fmt.Errorf("receipt %s is not of a sandbox on %s; leave out --on", r.ID, server)
		}
		return r, err
	} else if found == nil {
		return nil, fmt.Errorf("%w for %s: no sandbox was started on %s from here; `jetable receipt --list` shows those there are", receipt.ErrNotFound, dir, server)
	}
	return found, nil
}

// followEvents keeps a receipt's events up to date while run shows them.
func (w away) followEvents(ctx context.Context, t *remote.Task, run func() error) error {
	running, err := t.FetchEvents(ctx, w.server)
	if err != nil {
		return err
	}
	shown := make(chan error, 1)
	go func() { shown <- run() }()
	for ; running && err == nil; running, err = t.FetchEvents(ctx, w.server) {
		select {
		case err := <-shown:
			return err
		case <-time.After(time.Second):
		}
	}
	return orElse(err, func() error { return <-shown })
}

func (w away) log(ctx context.Context, t *remote.Task, follow bool) error {
	if t.Job == nil {
		return t.Log(ctx, w.server, follow, showOutput())
	}
	lines := &remote.Lines{Each: func(line string) { fmt.Println(w.hint(line)) }}
	return t.Log(ctx, w.server, follow, func(_ wire.Kind, data []byte) error {
		_, err := lines.Write(data)
		return err
	})
}

// noteShown remembers what diff is about to show of a server's changes.
func noteShown(ctx context.Context, r *receipt.Receipt, paths *receipt.Selection) error {
	t, err := remote.Of(r)
	return orElse(err, func() error { return t.NoteShown(ctx, paths) })
}

// guardedChanges returns the test for those of a server's changes that apply leaves, and a function that names them
// afterwards. Here all changes wait, so a plain apply is no sign that a hook was read. With --held it takes what diff showed.
func (a *app) guardedChanges(r *receipt.Receipt, paths *receipt.Selection, takeHeld bool) (except func(held.Change) bool, sayLeft func() bool, err error) {
	t, err := remote.Of(r)
	if err != nil {
		return nil, nil, err
	}
	guarded, err := t.Guarded()
	unread, unreadErr := t.Unread()
	why := "programs on this computer may take orders from them"
	if takeHeld {
		why = "they are not as `jetable diff` last showed them"
	}
	left := map[[2]string]bool{}
	except = func(c held.Change) bool {
		if !guarded(c) || takeHeld && !unread(c) {
			return false
		}
		left[[2]string{c.Root, c.Path}] = paths.Has(c.Root, c.Path)
		return true
	}
	sayLeft = func() bool {
		var names []string
		waiting, _ := r.HeldChanges()
		for _, c := range waiting {
			if left[[2]string{c.New.Folder, c.New.Name}] {
				names = append(names, c.Path)
			}
		}
		if len(names) > 0 {
			a.say(printable.Line(fmt.Sprintf("still held, since %s: %s; read with `jetable diff --held %s`, take with `jetable apply --held %[3]s`",
				why, receipt.Some(names), r.ID)))
		}
		return len(names) > 0
	}
	return except, sayLeft, errors.Join(err, unreadErr)
}
