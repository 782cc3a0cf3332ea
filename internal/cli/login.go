package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/jetable/jetable/internal/agent"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings"
)

func init() { register(newLoginCommand) }

func newLoginCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "login [AGENT] [-- agent arguments]",
		Short: "Sign an agent in to your subscription, once for all projects",
		Long: `Sign an agent in to your subscription, once for all projects.
It runs the agent's own sign-in, in a sandbox that has no project and none of your set-up.
No other sandbox can change the login. Your login on this computer is left alone.`,
		Example: "  jetable login\n  jetable login codex\n  jetable login claude -- --console",
	}
	out := command.Flags().Bool("out", false, "sign out")
	flags := settings.Bind(command.Flags())
	command.Flags().VisitAll(func(f *pflag.Flag) { f.Hidden = !slices.Contains([]string{"out", "on", "allow", "isolation"}, f.Name) })
	command.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
			if err := cmd.Flags().Set("agent", args[0]); err != nil {
				return err
			}
			args = args[1:]
		}
		project, _ := realFolder(".")
		chosen, err := settings.Load(a.dirs, project, flags) // a trusted project may choose the agent
		if err != nil {
			chosen, err = settings.LoadFlags(a.dirs, flags)
		}
		if err != nil {
			return err
		}
		d, err := definitionOf(chosen)
		switch {
		case err != nil:
			return err
		case d.Login == "":
			return fmt.Errorf("%s has no login; give it a key, or add `login` under [agents.%s]", d.Title, d.Name)
		case *out && d.SignOut == "" && a.serverOf(flags) == "":
			return os.RemoveAll(d.SharedLogin(a.dirs).Path)
		case *out:
			args = append(strings.Fields(d.SignOut), args...)
		default:
			args = append(strings.Fields(d.SignIn), args...)
		}
		return a.signIn(cmd.Context(), flags, d, args)
	}
	return command
}

// signIn runs an agent in an empty folder, with the user's own settings and nothing that a project or a sandbox could have written.
func (a *app) signIn(ctx context.Context, flags *settings.Flags, d *agent.Definition, args []string) error {
	s, err := settings.LoadFlags(a.dirs, flags)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "jetable-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s.Project, s.Agent, s.On = filepath.Join(hostpath.Resolved(dir), "login"), d.Name, a.serverOf(flags)
	s.Shares, s.Networks, s.MCP, s.Keep, s.Detach, s.Idle = nil, nil, nil, false, false, 0
	if err := os.Mkdir(s.Project, 0o700); err != nil {
		return err
	}
	if len(args) == 0 {
		a.say("sign in, and then leave " + d.Title)
	}
	a.signingIn = true
	return a.launch(ctx, sandbox.Request{Settings: s, Args: args, WithAgent: true, AgentRuns: true, SignIn: true})
}
