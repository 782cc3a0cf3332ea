package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
)

// statusFailed means that jetable itself failed or refused.
const statusFailed = sandbox.StatusFailed

// commands holds a constructor for each subcommand.
var commands []func(*app) *cobra.Command

// register adds a subcommand. Each command's file calls it from init.
func register(command func(*app) *cobra.Command) { commands = append(commands, command) }

// Main runs the command line and returns the exit status.
func Main(args []string) int {
	console.GuardIfAsked()

	a := &app{}
	root := a.commandTree()
	root.SetArgs(args)

	err := root.ExecuteContext(context.Background())
	if a.chosen != nil {
		_ = a.chosen.Close()
		if signalled, ok := errors.AsType[console.Signalled](err); ok {
			return signalled.Status()
		}
	}
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	a.say(err.Error())
	return statusFailed
}

// Commands returns every command, for making man pages and completions.
func Commands() *cobra.Command { return (&app{}).commandTree() }

func (a *app) commandTree() *cobra.Command {
	root := newRootCommand(a)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentFlags().BoolVarP(&a.yes, "yes", "y", false, "answer yes to every question")
	root.PersistentPreRunE = func(*cobra.Command, []string) (err error) {
		a.dirs, err = dirs.Find()
		return err
	}
	for _, command := range commands {
		root.AddCommand(command(a))
	}
	groupCommands(root)
	return root
}
