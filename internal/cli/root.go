package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/settings"
)

func newRootCommand(a *app) *cobra.Command {
	var flags *agentFlags
	// named says that the first word is meant for a command, and so can only be one of the user's own agents.
	named := func(cmd *cobra.Command, args []string) bool {
		if len(args) == 0 || cmd.ArgsLenAtDash() == 0 {
			return false
		}
		agents, _ := userAgents()
		return !flags.takesText() || agents[args[0]] != nil
	}
	root := &cobra.Command{
		Use:   "jetable [flags] [-- agent arguments]",
		Short: "A disposable machine for a coding agent",
		Long: `jetable runs a coding agent in a throwaway virtual machine, where it has sudo
and asks no permission. The machine sees this folder and a short list of hosts,
and holds no key. Afterwards, jetable receipt says what it read, changed and
reached, and jetable undo takes the changes back.`,
		Example: "  jetable                     the default agent, in this folder\n" +
			"  jetable codex --review      Codex, with every write held until you apply it\n" +
			"  jetable --continue          go on with this folder's last conversation",
		Args: func(cmd *cobra.Command, args []string) error {
			if !named(cmd, args) {
				return nil
			}
			var names []string
			for _, command := range cmd.Commands() {
				names = append(names, command.Name())
			}
			agents, err := userAgents()
			if err != nil || agents[args[0]] != nil {
				return err
			}
			names = append(names, agents.Names()...)
			slices.Sort(names)
			return fmt.Errorf("there is no command %.60q; %s (an agent's own arguments go after --)", args[0], settings.Suggest(args[0], slices.Compact(names)))
		},
	}
	flags = bindAgent(root)
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if !named(cmd, args) {
			return a.runAgent(cmd, flags, "", args)
		}
		return a.runAgent(cmd, flags, args[0], args[1:]) // one of the user's own
	}
	return root
}
