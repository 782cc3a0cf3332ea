package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/agent"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/remote"
	"github.com/jetable/jetable/internal/sandbox/launch"
	"github.com/jetable/jetable/internal/settings"
)

func init() {
	for _, name := range agent.BuiltinNames() {
		register(func(a *app) *cobra.Command { return newAgentCommand(a, name) })
	}
}

func newAgentCommand(a *app, name string) *cobra.Command {
	command := &cobra.Command{Use: name + " [flags] [-- agent arguments]", Short: "Run the agent " + name + " in a new sandbox"}
	flags := settings.Bind(command.Flags())
	_ = command.Flags().MarkHidden("agent")
	command.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; the agent's own arguments go after --, as in `%s -- --help`", err, cmd.CommandPath())
	})
	command.RunE = func(cmd *cobra.Command, args []string) error { return a.runAgent(cmd, flags, name, args) }
	return command
}

// runAgent runs the named agent, or the configured one, on this terminal.
func (a *app) runAgent(cmd *cobra.Command, flags *settings.Flags, name string, args []string) error {
	if name != "" && cmd.Flags().Changed("agent") {
		return fmt.Errorf("the command names %s, so leave out --agent; the agent's own --agent goes after --", name)
	} else if name != "" {
		_ = cmd.Flags().Set("agent", name)
	}
	chosen, err := a.settings(flags)
	if err != nil {
		return err
	}
	request := launch.Request{Settings: chosen}
	if chosen.On != "" {
		request.Args = args
		return a.launchAway(cmd.Context(), remote.Order{Request: request, WithAgent: true, AgentRuns: true}, false)
	}
	equipped, err := a.addAgent(&request)
	if err != nil {
		return err
	}
	if !equipped.Ready && len(args) == 0 {
		a.say(equipped.Definition.SignInHelp())
	}
	request.Args, request.Interactive = equipped.Plan.Command(args...), true
	return a.launch(cmd.Context(), request)
}

// addAgent equips a sandbox for the agent that its settings name.
func (a *app) addAgent(request *launch.Request) (launch.Agent, error) {
	request.Dirs = a.dirs
	chosen, err := request.AddAgent()
	if err != nil {
		return chosen, err
	}
	for _, warning := range chosen.Plan.Warnings {
		a.say(warning)
	}
	return chosen, nil
}

// userAgents returns every agent, before any command has begun.
func userAgents() (agent.Catalogue, error) {
	d, err := dirs.Find()
	if err != nil {
		return nil, err
	}
	chosen, err := settings.LoadUser(d)
	if err != nil {
		return nil, err
	}
	return agent.Load(chosen.User)
}
