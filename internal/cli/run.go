package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall/driver"
)

func init() {
	register(newRunCommand)
	register(newShellCommand)
}

// loginShell starts the guest user's shell, whichever the image has.
var loginShell = []string{"/bin/sh", "-c", `exec "$SHELL"`}

// serialConsole is all that an imported disk can run.
var serialConsole = []string{driver.Console}

func newRunCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "run [flags] -- COMMAND...",
		Short:   "Run a command in a new sandbox",
		Example: "  jetable run -- npm test\n  jetable run --offline --read-only -- ./untrusted.sh",
	}
	command.Flags().SetInterspersed(false) // flags after the command are the command's
	return a.launching(command, func(args []string) []string { return args })
}

func newShellCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "shell [flags]", Short: "Open a shell in a new sandbox", Args: cobra.NoArgs}
	return a.launching(command, func([]string) []string { return loginShell })
}

// launching gives command the flags of a sandbox, and has it run a program in one.
func (a *app) launching(command *cobra.Command, program func(args []string) []string) *cobra.Command {
	flags := settings.Bind(command.Flags())
	command.RunE = func(cmd *cobra.Command, args []string) error {
		chosen, err := a.settings(flags)
		if err != nil {
			return err
		}
		request := sandbox.Request{Settings: chosen, Args: program(args), WithAgent: cmd.Flags().Changed("agent")}
		if native, ok := a.choose(chosen.On).(sandbox.Native); ok && len(args) == 0 && native.IsImported(chosen) {
			request.Args = serialConsole
		} else if len(request.Args) == 0 {
			return errors.New("there is no command to run; give one, as in `jetable run -- make test`")
		}
		return a.launch(cmd.Context(), request)
	}
	return command
}
