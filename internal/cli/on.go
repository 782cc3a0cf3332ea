package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/remote"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/settings"
)

// An away is the app with a connection to a server.
type away struct {
	*app
	server *remote.Server
}

// addOn gives --on to the commands that work with sandboxes and receipts. Those that start a sandbox have it as a setting.
func (a *app) addOn(root *cobra.Command) {
	forSandboxes := map[string]func(away, *cobra.Command, []string) error{
		"ls": away.list, "attach": away.attachTo, "exec": away.exec, "wait": away.wait, "stop": away.stop, "start": away.startAgain,
		"rm": away.remove, "snapshot": away.snapshot, "restore": away.restore, "allow": away.allow, "publish": away.publish,
	}
	for _, command := range root.Commands() {
		local := command.RunE
		switch name := command.Name(); name {
		case "receipt", "diff", "apply", "undo", "logs":
			command.RunE = func(cmd *cobra.Command, args []string) error { return a.withReceipt(cmd, args, local) }
			addOnFlag(command, "look among the sandboxes on this server; with local, ask no server")
		case "exposure", "image":
			refuseOn(command)
		default:
			if run := forSandboxes[name]; run != nil {
				command.RunE = func(cmd *cobra.Command, args []string) error {
					server, err := a.serverFor(cmd)
					if err != nil || server == "" {
						a.pointToServer(cmd, args)
						return orElse(err, func() error { return local(cmd, args) })
					}
					return a.connect(cmd.Context(), server, func(w away) error { return run(w, cmd, args) })
				}
				addOnFlag(command, "work with the sandboxes on this server, or with local, on this computer")
			}
		}
	}
}

// pointToServer says so if the sandbox that a command names is not here, and was started on a server.
func (a *app) pointToServer(cmd *cobra.Command, args []string) {
	if len(args) == 0 || cmd.Flags().Changed("on") || !strings.HasPrefix(cmd.Use, cmd.Name()+" NAME") {
		return
	} else if _, err := sandbox.Open(a.dirs, args[0]); err == nil {
		return
	}
	servers, _ := remote.List(a.dirs)
	for _, r := range servers {
		if t := remote.Named(a.dirs, r.Name, args[0]); t != nil && !t.Done {
			a.say(fmt.Sprintf("%s is on %s; add --on %[2]s", t.Receipt.Sandbox, r.Name))
		}
	}
}

// orElse returns err, or if that is nil what next returns.
func orElse(err error, next func() error) error {
	if err != nil {
		return err
	}
	return next()
}

func addOnFlag(command *cobra.Command, usage string) {
	command.Flags().String("on", "", usage)
	_ = command.RegisterFlagCompletionFunc("on", func(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
		if d, err := dirs.Find(); err == nil {
			all, _ := remote.List(d)
			for _, r := range all {
				names = append(names, r.Name)
			}
		}
		return append(names, settings.Local), cobra.ShellCompDirectiveNoFileComp
	})
}

// refuseOn is for the commands that take a sandbox's settings, and work on this computer only.
func refuseOn(command *cobra.Command) {
	for _, inner := range command.Commands() {
		refuseOn(inner)
	}
	if local := command.RunE; command.Flags().MarkHidden("on") == nil {
		command.RunE = func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("on") {
				return fmt.Errorf("`%s` works on this computer only; leave out --on, or run it on the server", cmd.CommandPath())
			}
			return local(cmd, args)
		}
	}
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

func (a *app) serverFor(cmd *cobra.Command) (string, error) {
	if server, given, err := onFlag(cmd); given {
		return server, err
	}
	return a.serverOf(&settings.Flags{}), nil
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

// connect calls use with a connection to the server.
func (a *app) connect(ctx context.Context, name string, use func(away) error) error {
	ctx, stop := console.Interruptible(ctx)
	server, err := remote.Dial(ctx, a.dirs, name)
	if stop(); err == nil {
		defer server.Close()
		w := away{a, server}
		if err = use(w); err != nil && w.hint(err.Error()) != err.Error() {
			return errors.New(w.hint(err.Error()))
		}
	}
	if signalled, ok := errors.AsType[console.Signalled](err); ok {
		return exitStatus(signalled.Status())
	}
	return err
}

// hint adds --on to the commands that a remark suggests.
func (w away) hint(text string) string {
	commands := regexp.MustCompile("`jetable (ls|attach|exec|wait|stop|start|rm|snapshot|restore|allow|publish|logs)\\b(?: --on [^ `]+)?")
	return commands.ReplaceAllString(text, "`jetable $1 --on "+w.server.Name)
}

func (w away) say(text string) { w.app.say(w.hint(text)) }

// task returns the task of the server's sandbox of that name, or nil if this computer did not start it.
func (w away) task(name string) *remote.Task { return remote.Named(w.dirs, w.server.Name, name) }

// flag returns the value of a switch.
func flag(cmd *cobra.Command, name string) bool {
	on, _ := cmd.Flags().GetBool(name)
	return on
}
