package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/remote"
	"github.com/jetable/jetable/internal/remote/link"
)

func newRemoteKeyCommand(a *app) *cobra.Command {
	var key link.Key
	command := &cobra.Command{
		Use:   "key NAME [URL]",
		Short: "Make a deploy key for one repository on a server, and print its public half",
		Long: `Make a deploy key for one repository on a server, and print its public half.
Without URL, the repository is this folder's origin. The private half never leaves
the server. A sandbox started with --deploy-key logs in with it, and cannot read it.`,
		Example: "  jetable remote key vps\n  jetable job --on vps --deploy-key -d",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			project, err := realFolder(".")
			var repository remote.Repository
			if len(args) == 2 {
				repository, err = remote.ParseRepository(args[1])
			} else if err == nil {
				repository, err = remote.Origin(project)
			}
			if key.Repository = repository.String(); err == nil && !key.Remove {
				key.KnownHosts, err = repository.KnownHosts()
			}
			if err != nil {
				return err
			}
			return a.connect(cmd.Context(), args[0], func(w away) error {
				public, err := w.server.DeployKey(key)
				if err != nil {
					return err
				}
				if fmt.Println(public); key.Remove {
					w.say("removed that key; remove it from " + key.Repository + " too")
				} else {
					w.say("add that as a deploy key of " + key.Repository + ", with write access, and of no other; then start with --deploy-key")
				}
				return nil
			})
		},
	}
	command.Flags().BoolVar(&key.Remove, "rm", false, "remove the key from the server")
	return command
}
