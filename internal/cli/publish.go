package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/settings"
)

func init() { register(newPublishCommand) }

func newPublishCommand(a *app) *cobra.Command {
	var name string
	var remove bool
	command := &cobra.Command{
		Use:   "publish [--name NAME] [[HOSTPORT:]PORT...]",
		Short: "Reach a running sandbox's ports on localhost",
		Long: `Reach a running sandbox's ports on localhost, as -p does from the start.
HOSTPORT 0 is any free port. It prints every port that is published.`,
		Example: `  jetable publish 3000
  jetable publish --name api 8080:80 0:5432
  jetable publish --rm 8080`,
		RunE: func(cmd *cobra.Command, args []string) error {
			var change sandbox.Ports
			for _, arg := range args {
				p, err := settings.ParsePublish(arg)
				if err != nil {
					return fmt.Errorf("bad port %.60q: %w", arg, err)
				}
				if remove {
					change.Remove = append(change.Remove, p.Host)
				} else {
					change.Add = append(change.Add, gateway.Publish(p))
				}
			}
			s, err := a.openHere(cmd, name)
			if errors.Is(err, errNoneHere) {
				return fmt.Errorf("%w; name one with --name, or start one with -p", err)
			} else if err != nil {
				return err
			}
			publisher, err := sandbox.As[sandbox.Publisher](s, "publish the ports of")
			if err != nil {
				return err
			}
			all, err := publisher.Publish(cmd.Context(), change)
			for _, p := range all {
				fmt.Printf("localhost:%d -> %d\n", p.Host, p.Guest)
			}
			if _, tethered := s.(sandbox.Tethered); tethered && err == nil {
				return a.listenFor(cmd.Context(), s)
			}
			return err
		},
	}
	command.Flags().StringVar(&name, "name", "", "the `sandbox`; by default the one running in this folder")
	command.Flags().BoolVar(&remove, "rm", false, "stop publishing on these ports of this computer")
	return onAnyHost(command)
}

// listenFor keeps a tethered sandbox's ports open until it ends, or the user interrupts.
func (a *app) listenFor(ctx context.Context, s sandbox.Sandbox) error {
	ctx, stop := console.Interruptible(ctx)
	defer stop()
	a.say("the ports answer until Ctrl-C")
	if _, err := s.Wait(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}
