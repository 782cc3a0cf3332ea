package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

func init() {
	imageCommands = append(imageCommands, newImageEditCommand, newImageUpdateCommand, newImageRollbackCommand)
}

// bindBuilder gives command the flags of a sandbox that has no folder and no secret.
func (a *app) bindBuilder(command *cobra.Command) func() (local.Builder, error) {
	flags := settings.BindOnly(command.Flags(), settings.EditsImages)
	return func() (local.Builder, error) {
		chosen, err := settings.LoadFlags(a.dirs, flags)
		return a.here().Builder(chosen), err
	}
}

func newImageEditCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "edit [NAME] [-- COMMAND...]",
		Short: "Open an image, and keep the changes as its next version",
		Long: `Open a shell in an image, or run a command in it, with no folder and no secret.
If that ends with status 0, the machine's disk becomes the image's next version.
Otherwise nothing changes. Sandboxes that exist are not disturbed.`,
		Example: "  jetable image edit\n  jetable image edit -- sudo npm install -g pnpm",
	}
	request := a.bindBuilder(command)
	command.RunE = func(cmd *cobra.Command, args []string) error {
		program, note := loginShell, "edited in a shell"
		if dash := cmd.ArgsLenAtDash(); dash >= 0 && dash < len(args) {
			args, program, note = args[:dash], args[dash:], printable.Words(args[dash:])
		}
		if len(args) > 1 {
			return errors.New("there is more than one name; put -- before a command")
		}
		r, err := request()
		if err != nil {
			return err
		}
		name := a.imageArg(args)
		ctx, stop := console.Interruptible(cmd.Context())
		edit, err := r.Edit(ctx, name)
		if stop(); err != nil {
			return err
		}
		if cmd.ArgsLenAtDash() < 0 && canAsk() {
			a.say("editing " + name + "; `exit 0` keeps the changes, and `exit 1` drops them")
		}
		ending := stopFor(console.Run(cmd.Context(), edit.Sandbox, wire.Exec{Args: program}))
		if ending.Code != 0 {
			failure := errors.New(cmp.Or(ending.Reason, fmt.Sprintf("the command ended with status %d", ending.Code)) + "; " + name + " is as it was")
			_, err := edit.Close(failure, "")
			a.say(err.Error())
			return exitStatus(ending.Code)
		}
		version, err := edit.Close(nil, note)
		if err == nil {
			a.sayVersion(name, version)
		}
		return err
	}
	return command
}

func newImageUpdateCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "update [NAME]",
		Short: "Update an image's packages and agents, as its next version",
		Args:  cobra.MaximumNArgs(1),
	}
	request := a.bindBuilder(command)
	command.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := request()
		if err != nil {
			return err
		}
		ctx, stop := console.Interruptible(cmd.Context())
		defer stop()
		version, err := r.Update(ctx, a.imageArg(args))
		if version > 0 {
			a.sayVersion(a.imageArg(args), version)
		}
		return err
	}
	return command
}

func newImageRollbackCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "rollback [NAME [VERSION]]",
		Short: "Return an image to the version before, or to any other",
		Args:  cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			version, err := versionArg(args)
			if err == nil {
				version, err = a.images().Rollback(cmd.Context(), a.imageArg(args), version)
			}
			if err == nil {
				a.sayVersion(a.imageArg(args), version)
			}
			return err
		},
	}
}

// versionArg returns the second argument, or zero.
func versionArg(args []string) (int, error) {
	if len(args) < 2 {
		return 0, nil
	}
	version, err := strconv.Atoi(args[1])
	if err != nil || version < 1 {
		return 0, fmt.Errorf("%q is not a version; `jetable image ls %s` lists them", args[1], printable.Word(args[0]))
	}
	return version, nil
}
