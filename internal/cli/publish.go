package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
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
			var change supervisor.Ports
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
			s, err := a.sandboxHere(name)
			if errors.Is(err, errNoneHere) {
				return fmt.Errorf("%w; name one with --name, or start one with -p", err)
			} else if err != nil {
				return err
			}
			conn, err := s.Open(cmd.Context(), supervisor.Request{Ports: &change})
			if err != nil {
				return err
			}
			defer conn.Close()
			all, err := wire.Receive[[]gateway.Publish](conn, wire.MaxReply)
			for _, p := range all {
				fmt.Printf("localhost:%d -> %d\n", p.Host, p.Guest)
			}
			return err
		},
	}
	command.Flags().StringVar(&name, "name", "", "the `sandbox`; by default the one running in this folder")
	command.Flags().BoolVar(&remove, "rm", false, "stop publishing on these ports of this computer")
	return command
}

// sayPorts tells where a new sandbox's ports are.
func (a *app) sayPorts(ports []gateway.Publish) {
	for _, p := range ports {
		a.say(fmt.Sprintf("port %d is at localhost:%d", p.Guest, p.Host))
	}
}
