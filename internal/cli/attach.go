package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/wire"
)

func init() {
	register(newAttachCommand)
	register(newWaitCommand)
}

func newAttachCommand(a *app) *cobra.Command {
	return namesSandbox(&cobra.Command{
		Use:   "attach NAME",
		Short: "Put a detached sandbox's command on this terminal",
		Long: "Put a detached sandbox's command on this terminal, with its screen as it was.\n" +
			console.DetachKeys + " leaves it running, and so does closing the terminal.",
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.awake(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.attach(cmd.Context(), s)
		},
	}, 1, 1)
}

func (a *app) attach(ctx context.Context, s *sandbox.Sandbox) error {
	status, err := console.Attach(ctx, s)
	switch {
	case errors.Is(err, console.ErrDetached):
		a.sayDetached(s)
		return nil
	case errors.Is(err, sandbox.ErrEnded) && s.HasCommand(ctx):
		a.say(s.Name + " was attached from another terminal")
		return nil
	case err != nil && !errors.Is(err, sandbox.ErrEnded):
		return err
	case err == nil && s.Stay:
		return exitStatus(status)
	}
	ending, err := s.Wait(ctx)
	return a.report(s, ending, err)
}

func (a *app) sayDetached(s *sandbox.Sandbox) {
	a.say(fmt.Sprintf("%s goes on; `jetable attach %[1]s` returns to it, and `jetable stop %[1]s` stops it", s.Name))
}

// runAgain runs a kept sandbox's command once more, on this terminal.
func (a *app) runAgain(ctx context.Context, s *sandbox.Sandbox, stay bool) error {
	spec, err := supervisor.ReadSpec(a.dirs, s.Name)
	if err != nil || len(spec.Args) == 0 {
		return fmt.Errorf("%s has no command to run again; `jetable exec %[1]s` opens a shell in it", s.Name)
	}
	return a.attend(ctx, s, wire.Exec{Args: spec.Args}, stay)
}

func newWaitCommand(a *app) *cobra.Command {
	return namesSandbox(&cobra.Command{
		Use:   "wait NAME",
		Short: "Wait for a sandbox to stop, and exit with its status",
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := sandbox.Open(a.dirs, args[0])
			if err == nil {
				ending, err := s.Wait(cmd.Context())
				return a.report(s, ending, err)
			}
			if r, findErr := receipt.Find(a.dirs.Receipts(), args[0]); findErr == nil {
				if ending, ok := sandbox.EndingOf(r); ok {
					return a.report(&sandbox.Sandbox{Record: supervisor.Record{Receipt: r.ID}}, ending, nil)
				}
			}
			return err
		},
	}, 1, 1)
}
