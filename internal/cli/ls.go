package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
)

func init() { register(newListCommand) }

// listed is a sandbox as `ls --json` shows it.
type listed struct {
	supervisor.Record
	State     sandbox.State         `json:"state"`
	Snapshots []supervisor.Snapshot `json:"snapshots"`
}

func newListCommand(a *app) *cobra.Command {
	var asJSON, quiet bool
	command := &cobra.Command{
		Use:     "ls",
		Aliases: []string{"ps"},
		Short:   "List the sandboxes that are running or kept",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			all, err := sandbox.List(a.dirs)
			rows := []listed{}
			for _, s := range all {
				snapshots, _ := s.Snapshots()
				row := listed{s.Record, s.State(), append([]supervisor.Snapshot{}, snapshots...)}
				if row.State != sandbox.Running { // by now these could be anyone's
					row.Supervisor, row.Machine, row.Ports = 0, 0, nil
				}
				rows = append(rows, row)
			}
			switch {
			case asJSON:
				out := json.NewEncoder(os.Stdout)
				out.SetIndent("", "  ")
				return cmp.Or(out.Encode(rows), err)
			case quiet:
				for _, row := range rows {
					fmt.Println(row.Name)
				}
			case len(rows) > 0:
				return cmp.Or(printSandboxes(rows), err)
			case err == nil:
				a.say("no sandbox is running or kept; `jetable receipt --list` shows those that have ended")
			}
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	command.Flags().BoolVarP(&quiet, "quiet", "q", false, "print only the names")
	return command
}

func printSandboxes(rows []listed) error {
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
