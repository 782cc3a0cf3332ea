package cli

import (
	"errors"
	"math"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/sandbox"
)

func init() { register(newStartCommand) }

func newStartCommand(a *app) *cobra.Command {
	var attach bool
	command := &cobra.Command{
		Use:   "start [NAME...]",
		Short: "Start kept sandboxes again, in the background",
		Long: `Start kept sandboxes again, in the background.

One that was saved resumes with its processes. Any other boots from its disk and
stays up until jetable stop; a detached command that was cut short runs again.`,
		RunE: func(cmd *cobra.Command, names []string) error {
			if attach && len(names) > 1 {
				return errors.New("only one sandbox can have this terminal; name one, or leave out --attach")
			}
			return a.each(names, func(name string) error { return a.resume(cmd, name, attach) })
		},
	}
	command.Flags().BoolVarP(&attach, "attach", "a", false, "put its command on this terminal, and run it again if it has ended")
	return a.namesSandbox(onAnyHost(command), 1, math.MaxInt)
}

func (a *app) resume(cmd *cobra.Command, name string, attach bool) error {
	ctx := cmd.Context()
	s, err := a.open(cmd, name)
	if err != nil {
		return err
	}
	before, err := s.Inspect(ctx)
	if err != nil {
		return err
	}
	wasRunning := before.State == sandbox.Running
	if !wasRunning {
		resumer, err := sandbox.As[sandbox.Resumer](s, "start")
		if err == nil {
			err = resumer.Resume(ctx)
		}
		if err != nil {
			return err
		}
	}
	switch now := s.Record(); {
	case attach && (now.Command != "" || !now.Detached):
		return a.attach(ctx, s)
	case attach:
		return a.runAgain(ctx, s, before.Args, wasRunning)
	case wasRunning:
		a.say(now.Name + " is running already")
	}
	return nil
}
