package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/sandbox/transfer"
)

func init() { register(newCopyCommand) }

func newCopyCommand(a *app) *cobra.Command {
	var guest transfer.Guest
	command := &cobra.Command{
		Use:   "cp SOURCE TARGET",
		Short: "Copy a file or folder into or out of a running sandbox",
		Long: `Copy a file or folder into or out of a running sandbox, as cp -r does.
Write the sandbox's side as NAME:PATH. A relative PATH is in the project.
With no NAME it is this folder's sandbox.`,
		Example: "  jetable cp dev:/var/log/postgresql .\n  jetable cp dump.sql dev:/tmp/",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			usage := errors.New("give a source and a target, exactly one of them as NAME:PATH; write ./a:b for a file with a colon")
			if len(args) != 2 {
				return usage
			}
			for i, arg := range args {
				if strings.HasPrefix(arg, ":") {
					name, err := a.nameHere(cmd)
					if err != nil {
						return fmt.Errorf("%w; %w", err, usage)
					}
					args[i] = name + arg
				}
			}
			fromName, from := splitPlace(args[0])
			toName, to := splitPlace(args[1])
			if (fromName == "") == (toName == "") || args[0] == "" || args[1] == "" {
				return usage
			}
			if guest.Sandbox, err = a.awake(cmd, fromName+toName); err != nil {
				return err
			}
			ctx, stop := console.Interruptible(cmd.Context())
			defer stop()
			guest.Others, _ = a.here().List(ctx) // one that cannot be read is no reason to refuse
			var skipped []string
			if toName != "" {
				err = guest.In(ctx, from, to)
			} else if skipped, err = guest.Out(ctx, from, to); len(skipped) > 0 {
				a.say(printable.Line("left out what is no file, folder or link: " + receipt.Some(skipped)))
			}
			if err != nil {
				return fmt.Errorf("cannot copy %s: %w", args[0], err)
			}
			return nil
		},
	}
	command.Flags().BoolVar(&guest.Root, "root", false, "read and write as the sandbox's root")
	return command
}

// splitPlace reads NAME:PATH. The name is empty for a path on the host.
func splitPlace(arg string) (name, path string) {
	if name, path, ok := strings.Cut(arg, ":"); ok && name != "" && !strings.ContainsAny(name, "/.") {
		return name, path
	}
	return "", arg
}
