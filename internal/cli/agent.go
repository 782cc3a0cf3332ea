package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/agent"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/sandbox"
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
	return a.launch(cmd.Context(), sandbox.Request{Settings: chosen, Args: args, WithAgent: true, AgentRuns: true})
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
