package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/image/oci"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/settings"
)

func init() { register(newImageCommand) }

// imageCommands holds a constructor for each subcommand of image. Their files add to it from init.
var imageCommands = []func(*app) *cobra.Command{newImageBuildCommand, newImagePullCommand}

func newImageCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "image", Short: "Look after the clean machines that sandboxes are copies of",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	for _, sub := range imageCommands {
		command.AddCommand(sub(a))
	}
	return command
}

func (a *app) images() image.Store { return image.Store{Dir: a.dirs.Images()} }

// imageArg returns the store's name for the first argument, or for the image that the user's sandboxes start from.
func (a *app) imageArg(args []string) string {
	if len(args) == 0 {
		chosen, _ := settings.LoadUser(a.dirs)
		args = []string{cmp.Or(chosen.Image, image.DefaultName)}
	}
	dir, _ := currentFolder()
	source, _ := oci.Parse(args[0], dir)
	return string(source)
}

func newImageBuildCommand(a *app) *cobra.Command {
	var build local.Build
	command := &cobra.Command{
		Use:   "build [NAME]",
		Short: "Build an image afresh from Debian's packages",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := console.Interruptible(cmd.Context())
			defer stop()
			if build.Name = append(args, image.DefaultName)[0]; build.From != "" {
				build.From = a.imageArg([]string{build.From})
			}
			_, err := a.here().Builder(settings.Settings{}).Build(ctx, build)
			return err
		},
	}
	flags := command.Flags()
	flags.StringSliceVar(&build.Packages, "package", nil, "also install this Debian `package`")
	flags.BoolVar(&build.Minimal, "minimal", false, "leave out git, the compilers and the other tools")
	flags.StringVar(&build.From, "from", "", "start from this OCI `image` of Debian, and finish in a sandbox")
	return command
}

func newImagePullCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "pull IMAGE [NAME]",
		Short:   "Get an OCI image, or its newer version, from a registry, a layout or an archive",
		Example: "  jetable image pull golang:1.26\n  jetable image pull ./saved.tar app",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			pull := image.Pull{Name: a.imageArg(args)}
			if _, ok := oci.Parse(pull.Name, ""); !ok {
				pull.Name += ":latest"
			}
			if pull.Source = oci.Source(pull.Name); len(args) == 2 {
				pull.Name = args[1]
				if err := image.CheckName(pull.Name); err != nil {
					return err
				}
			}
			ctx, stop := console.Interruptible(cmd.Context())
			defer stop()
			builder := a.here().Builder(settings.Settings{})
			if pull.Name == image.DefaultName { // it lends its kernel, so it must exist before it is locked
				if _, err := a.images().Get(pull.Name); err != nil {
					return errors.New("an OCI image boots with the default image's kernel; run `jetable image build` first")
				}
			}
			before, _ := a.images().History(pull.Name)
			if _, err := builder.Pull(ctx, pull); err != nil {
				return err
			}
			after, err := a.images().History(pull.Name)
			if after.Current == before.Current {
				a.say(pull.Name + " is up to date")
			} else {
				a.sayVersion(pull.Name, after.Current)
			}
			return err
		},
	}
}

func (a *app) sayVersion(name string, version int) {
	a.say(fmt.Sprintf("new sandboxes of %s start from version %d", name, version))
}
