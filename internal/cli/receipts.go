package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings"
)

const (
	aboutAnyID = "ID is a receipt's ID, the start of one, or a sandbox's name. Without it,\n"
	aboutIDs   = aboutAnyID + "it is the latest sandbox in this folder that changed something."
)

// findReceipt returns the receipt that id names, or this folder's latest if id is empty, and the host to ask about it.
func (a *app) findReceipt(cmd *cobra.Command, id []string) (*receipt.Receipt, sandbox.Recorder, error) {
	server, given, err := onFlag(cmd)
	if err != nil {
		return nil, nil, err
	}
	dir, err := os.Getwd()
	if err != nil && len(id) == 0 {
		return nil, nil, fmt.Errorf("find this folder: %w; give the receipt's ID, from `jetable receipt --list`", err)
	} else if slices.Contains(id, "") {
		return nil, nil, fmt.Errorf("%w has an empty ID; `jetable receipt --list` shows those there are", receipt.ErrNotFound)
	}
	r, err := a.choose(server).Receipt(strings.Join(id, ""), dir)
	if err == nil && !given {
		server = r.On
	}
	return r, a.choose(server), err
}

// fetch brings a receipt up to date, with the changes to paths, or all if that is nil.
func fetch(ctx context.Context, host sandbox.Recorder, r *receipt.Receipt, paths *receipt.Selection) error {
	if err := host.Fetch(ctx, r, paths); err != nil {
		return fmt.Errorf("%w; none of your files was changed, so try again, or use what was fetched before with --on %s", err, settings.Local)
	}
	return nil
}

// findMeant is findReceipt for a command that, with no ID, passes over the receipts that do not matter to it.
func (a *app) findMeant(cmd *cobra.Command, id []string, s search) (r *receipt.Receipt, host sandbox.Recorder, fetched bool, err error) {
	if r, host, err = a.findReceipt(cmd, id); err != nil || len(id) > 0 {
		return r, host, false, err
	}
	if r, fetched, err = a.latestThatMatters(cmd, r, s); err == nil && !cmd.Flags().Changed("on") {
		host = a.choose(r.On)
	}
	return r, host, fetched, err
}

// receiptAndPaths reads the arguments "[ID] [-- PATH...]". With fresh, it fetches the changes to those paths.
func (a *app) receiptAndPaths(cmd *cobra.Command, args []string, fresh, takesBack bool) (*receipt.Receipt, *receipt.Selection, error) {
	dash := cmd.ArgsLenAtDash()
	if dash < 0 {
		dash = len(args)
	}
	usage := fmt.Sprintf("paths go after two dashes: %s [ID] -- PATH", cmd.CommandPath())
	if dash > 1 {
		return nil, nil, errors.New("more than one ID; " + usage)
	}
	r, host, fetched, err := a.findMeant(cmd, args[:dash], search{(*receipt.Receipt).Changed, fresh && dash == len(args), takesBack})
	if errors.Is(err, receipt.ErrNotFound) && dash == 1 {
		return nil, nil, fmt.Errorf("%w, and %s", err, usage)
	} else if err != nil {
		return nil, nil, err
	}
	dir, _ := os.Getwd()
	for _, path := range args[dash:] {
		if path == "" {
			return nil, nil, errors.New(`a path is empty; write "." for the whole folder`)
		}
	}
	if fresh && !fetched {
		err = fetch(cmd.Context(), host, r, r.Select(dir, args[dash:])) // a selection notes what it has matched
	}
	return r, r.Select(dir, args[dash:]), err
}

func completeReceipts(_ *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	if found, err := dirs.Find(); err == nil {
		all, _ := receipt.List(found.Receipts())
		for _, r := range all {
			ids = append(ids, cobra.CompletionWithDesc(r.ID, r.Started.Local().Format("Jan 2 15:04 ")+printable.Line(r.Project)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
