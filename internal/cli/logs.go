package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
)

func init() { register(newLogsCommand) }

func newLogsCommand(a *app) *cobra.Command {
	var follow, network bool
	command := &cobra.Command{
		Use:   "logs [NAME]",
		Short: "Show a job's progress, or what a detached or kept sandbox's command printed",
		Long: `Show what a detached or kept sandbox's command printed, also after it has gone.
With no name, it is this folder's latest.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			r, host, err := a.findReceipt(cmd, args)
			if !network && host != nil && a.on == "" {
				if j, ok := a.jobFor(args, r); ok {
					return j.CopyLog(cmd.Context(), a.dirs, os.Stdout, follow)
				}
			}
			if err != nil {
				return err
			} else if network {
				return networkLog(cmd.Context(), host, r, follow)
			}
			err = host.Log(cmd.Context(), r, follow, console.Past())
			if ending, ok := sandbox.EndingOf(r); ok && err == nil && isTerminal(os.Stderr) {
				a.say(fmt.Sprintf("%s ended with status %d", r.Sandbox, ending.Code))
			}
			return err
		},
	}
	command.Flags().BoolVar(&network, "network", false, "show what the gateway allowed and refused instead")
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the sandbox stops")
	return a.orRace(a.namesSandbox(ofAnyHost(command), 0, 1), func(cmd *cobra.Command, course job.Course) error {
		return a.raceLog(cmd, course, follow)
	})
}
