package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/remote"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/settings"
)

func (a *app) user() sandbox.User {
	return sandbox.User{Dirs: a.dirs, Notices: a.say, Signals: console.Interruptible}
}

// here is this computer, for what no other host does.
func (a *app) here() local.Host { return local.Host{User: a.user()} }

// choose makes a server, or with no name this computer, the command's host.
func (a *app) choose(server string) sandbox.Recorder {
	if a.chosen == nil || a.on != server {
		if a.chosen != nil {
			_ = a.chosen.Close()
		}
		a.chosen, a.on = remote.Choose(a.user(), server), server
	}
	return a.chosen
}

// host returns the one that --on names, or else the one on which a new sandbox would run.
func (a *app) host(cmd *cobra.Command) (sandbox.Recorder, error) {
	server, given, err := onFlag(cmd)
	if !given && cmd.Flags().Lookup("on") != nil {
		server = a.serverOf(&settings.Flags{})
	}
	return a.choose(server), err
}

// serverOf returns the server that a new sandbox would run on. A project's file that is not trusted, or is faulty, names none.
func (a *app) serverOf(flags *settings.Flags) string {
	project, _ := realFolder(".")
	chosen, err := settings.Load(a.dirs, project, flags)
	if err != nil {
		chosen, _ = settings.LoadFlags(a.dirs, flags)
	}
	return chosen.On
}

// onServer is " on NAME", or empty for this computer.
func (a *app) onServer() string {
	if a.on == "" {
		return ""
	}
	return " on " + a.on
}

// onFlag returns the server that --on names, which is empty for this computer.
func onFlag(cmd *cobra.Command) (server string, given bool, err error) {
	if !cmd.Flags().Changed("on") {
		return "", false, nil
	}
	text, _ := cmd.Flags().GetString("on")
	if server, err = settings.ParseRemote(text); err != nil {
		err = fmt.Errorf("bad --on %.80q: %w", text, err)
	}
	return server, true, err
}

// onAnyHost gives --on to a command that works with sandboxes. Those that start one have it as a setting.
func onAnyHost(command *cobra.Command) *cobra.Command {
	return addOnFlag(command, "work with the sandboxes on this server, or with local, on this computer")
}

// ofAnyHost gives it to a command that works with a receipt.
func ofAnyHost(command *cobra.Command) *cobra.Command {
	return addOnFlag(command, "look among the sandboxes on this server; with local, ask no server")
}

func addOnFlag(command *cobra.Command, usage string) *cobra.Command {
	command.Flags().String("on", "", usage)
	_ = command.RegisterFlagCompletionFunc("on", func(cmd *cobra.Command, args []string, start string) ([]string, cobra.ShellCompDirective) {
		names, directive := completeRemotes(cmd, args, start)
		return append(names, settings.Local), directive
	})
	return command
}
