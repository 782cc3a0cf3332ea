package cli

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/remote/end"
)

func init() { register(newEndCommand) }

func newEndCommand(a *app) *cobra.Command {
	var oneJob bool
	command := &cobra.Command{
		Use: end.Command, Short: "Serve the jetable at the other end of ssh", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, err := end.New(a.dirs, os.Getenv("HOME"))
			if err != nil {
				return err
			} else if oneJob {
				return e.RunJob(cmd.Context())
			}
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			// Without blocking, closing them ends a read or a write that a silent link holds up.
			if err := errors.Join(syscall.SetNonblock(0, true), syscall.SetNonblock(1, true)); err != nil {
				return err
			}
			return e.Serve(cmd.Context(), os.NewFile(0, "link"), os.NewFile(1, "link"))
		},
	}
	command.Flags().BoolVar(&oneJob, end.JobFlag, false, "")
	return command
}
