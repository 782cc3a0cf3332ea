package cli

import "github.com/spf13/cobra"

func init() { register(newLogsCommand) }

func newLogsCommand(a *app) *cobra.Command {
	var follow bool
	command := &cobra.Command{
		Use:   "logs --network [NAME]",
		Short: "Show what the gateway allowed and refused",
		Args:  cobra.MaximumNArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return a.networkLog(cmd.Context(), args, follow) },
	}
	command.Flags().Bool("network", true, "show the gateway's decisions")
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the sandbox stops")
	return command
}
