package cli

import (
	"cmp"
	"errors"
	"math"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/wire"
)

func init() { register(newExecCommand) }

func newExecCommand(a *app) *cobra.Command {
	var e wire.Exec
	command := &cobra.Command{
		Use:   "exec [NAME] [-- COMMAND...]",
		Short: "Run a command, or a shell, in a running sandbox",
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.awake(cmd, args[0])
			if err != nil {
				return err
			}
			if args = args[1:]; len(args) == 0 {
				args = loginShell
			}
			e.Args = args
			status, err := console.Run(cmd.Context(), s, e)
			if errors.Is(err, sandbox.ErrEnded) {
				_, lost := s.Inspect(cmd.Context()) // it may be the connection that has ended
				err = cmp.Or(lost, err)
			}
			stop := stopFor(status, err)
			if stop.Reason != "" {
				a.say(stop.Reason)
			}
			return exitStatus(stop.Code)
		},
	}
	command.Flags().BoolVar(&e.Root, "root", false, "run it as root")
	return a.namesSandbox(onAnyHost(command), 1, math.MaxInt)
}
