package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings"
)

func init() { register(newAllowCommand) }

func newAllowCommand(a *app) *cobra.Command {
	var name string
	var save bool
	command := &cobra.Command{
		Use:   "allow [--name NAME] RULE...",
		Short: "Let a running sandbox reach more hosts",
		Long: `Let a running sandbox reach more hosts, from its next connection on.

A RULE is [METHOD,... ]HOST[:PORT][/PATH], or a @preset. HOST is a name, *.name,
an address or a CIDR block. Without a port, a rule covers ports 80 and 443.`,
		Example: `  jetable allow docs.example.com
  jetable allow --save db.example.com:5432 @github
  jetable allow 'GET api.example.com/v1/status'
  jetable allow host.jetable.internal:5432`,
		RunE: func(cmd *cobra.Command, rules []string) error {
			if len(rules) == 0 {
				return errors.New("no rule was given; use `jetable allow HOST`")
			}
			project, err := currentFolder()
			if err != nil {
				return err
			}
			list := strings.Join(rules, ", ")
			switch s, err := a.openHere(cmd, name); {
			case errors.Is(err, errNoneHere) && save:
			case errors.Is(err, errNoneHere):
				return fmt.Errorf("%w; name one with --name, or keep the rule for the next with --save", err)
			case err != nil:
				return err
			default:
				allower, err := sandbox.As[sandbox.Allower](s, "allow more to")
				if err == nil {
					err = allower.Allow(cmd.Context(), rules)
				}
				if err != nil {
					return err
				}
				project = s.Record().Project
				a.say(s.Record().Name + " may now reach " + list)
			}
			if !save {
				return nil
			}
			if project == "" {
				return errors.New("the rules were not saved, since the sandbox has no project on this computer")
			}
			path, err := settings.SaveAllow(a.dirs, project, rules)
			if err == nil {
				a.say("saved " + list + " in " + path)
			}
			return err
		},
	}
	command.Flags().StringVar(&name, "name", "", "the `sandbox`; by default the one running in this folder")
	command.Flags().BoolVar(&save, "save", false, "also keep the rules in the project's "+settings.ProjectFile)
	return onAnyHost(command)
}

func currentFolder() (string, error) {
	dir, err := hostpath.Real(".")
	if err != nil {
		return "", fmt.Errorf("cannot find the current folder: %w", err)
	}
	return dir, nil
}
