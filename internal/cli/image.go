package cli

import (
	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/console"
	"github.com/jetable/jetable/internal/image"
)

func init() { register(newImageCommand) }

// imageCommands holds a constructor for each subcommand of image. Their files add to it from init.
var imageCommands = []func(*app) *cobra.Command{newImageBuildCommand}

func newImageCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "image", Short: "Look after the clean machines that sandboxes are copies of"}
	for _, sub := range imageCommands {
		command.AddCommand(sub(a))
	}
	return command
}

func (a *app) images() image.Store { return image.Store{Dir: a.dirs.Images()} }

func newImageBuildCommand(a *app) *cobra.Command {
	var packages []string
	command := &cobra.Command{
		Use:   "build [NAME]",
		Short: "Build an image afresh from Debian's packages",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := console.Interruptible(cmd.Context())
			defer stop()
			_, err := a.images().Build(ctx, append(args, image.DefaultName)[0], packages)
			return err
		},
	}
	command.Flags().StringSliceVar(&packages, "package", nil, "also install this Debian `package`")
	return command
}
