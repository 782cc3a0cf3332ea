package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox"
)

func init() { register(newListCommand) }

func newListCommand(a *app) *cobra.Command {
	var asJSON, quiet bool
	command := &cobra.Command{
		Use:     "ls",
		Aliases: []string{"ps"},
		Short:   "List the sandboxes that are running or kept",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			host, err := a.host(cmd)
			if err != nil {
				return err
			}
			all, err := host.List(cmd.Context())
			if err != nil && !errors.As(err, new(*sandbox.Damaged)) {
				return err
			}
			rows := []sandbox.Info{}
			for _, s := range all {
				if s.Snapshots = append([]sandbox.Snapshot{}, s.Snapshots...); s.State != sandbox.Gone {
					rows = append(rows, s)
				}
			}
			switch {
			case asJSON:
				return cmp.Or(printJSON(rows), err)
			case quiet:
				for _, row := range rows {
					fmt.Println(row.Name)
				}
				return err
			case len(rows) > 0:
				err = cmp.Or(printSandboxes(rows), err)
			case err == nil:
				a.say("no sandbox is running or kept" + a.onServer() + "; `jetable receipt --list` shows those that have ended")
			}
			for _, s := range all {
				if s.State == sandbox.Gone && s.Receipt != "" {
					a.say(fmt.Sprintf("%s has results on the server; `jetable receipt %s` fetches them", s.Name, s.Receipt))
				}
			}
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	command.Flags().BoolVarP(&quiet, "quiet", "q", false, "print only the names")
	return onAnyHost(command)
}

func printSandboxes(rows []sandbox.Info) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSTATE\tKEPT\tIMAGE\tPROJECT\tCOMMAND")
	for _, row := range rows {
		state, kept := string(row.State), "no"
		switch {
		case row.State == sandbox.Running:
			state += " for " + roughly(time.Since(row.Started))
		case row.State != sandbox.Busy && !row.Stopped.IsZero():
			state += " " + roughly(time.Since(row.Stopped)) + " ago"
		}
		if row.State == sandbox.Stopped && row.Ending != nil {
			state += fmt.Sprintf(" (%d)", row.Ending.Code)
		}
		if row.Keep {
			kept = "yes"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%.40s\n", row.Name, state, kept,
			printable.Line(row.Image), printable.Line(cmp.Or(row.Project, "-")), printable.Line(cmp.Or(row.Agent, row.Command, "-")))
	}
	return table.Flush()
}

// roughly gives a duration in its largest unit.
func roughly(d time.Duration) string {
	switch {
	case d >= 2*day:
		return fmt.Sprintf("%dd", d/day)
	case d >= time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d >= time.Minute:
		return fmt.Sprintf("%dm", d/time.Minute)
	}
	return fmt.Sprintf("%ds", max(d, 0)/time.Second)
}
