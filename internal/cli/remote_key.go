package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/remote"
)

func newRemoteKeyCommand(a *app) *cobra.Command {
	var remove bool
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
			if err != nil {
				return err
			}
			public, err := remote.DeployKey(cmd.Context(), a.user(), args[0], repository, remove)
			if err != nil {
				return err
			}
			if fmt.Println(public); remove {
				a.say("removed that key; remove it from " + repository.String() + " too")
			} else {
				a.say("add that as a deploy key of " + repository.String() + ", with write access, and of no other; then start with --deploy-key")
			}
			return nil
		},
	}
	command.Flags().BoolVar(&remove, "rm", false, "remove the key from the server")
	return command
}
