package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
)

func init() { register(newAllowCommand) }

var errNoneHere = errors.New("no sandbox is running in this folder")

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
			switch s, err := a.sandboxHere(name); {
			case errors.Is(err, errNoneHere) && save:
			case errors.Is(err, errNoneHere):
				return fmt.Errorf("%w; name one with --name, or keep the rule for the next with --save", err)
			case err != nil:
				return err
			default:
				if err := a.with(s.Name, func(s *jetable.Sandbox) error { return s.Allow(cmd.Context(), rules...) }); err != nil {
					return err
				}
				project = s.Project
				a.say(s.Name + " may now reach " + list)
			}
			if !save {
				return nil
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
	return command
}

func currentFolder() (string, error) {
	dir, err := hostpath.Real(".")
	if err != nil {
		return "", fmt.Errorf("cannot find the current folder: %w", err)
	}
	return dir, nil
}

// sandboxHere returns the named sandbox, or with no name, the one that runs in this folder or one above it.
func (a *app) sandboxHere(name string) (*sandbox.Sandbox, error) {
	if name != "" {
		return sandbox.Open(a.dirs, name)
	}
	dir, err := currentFolder()
	if err != nil {
		return nil, err
	}
	var here []string
	entries, _ := os.ReadDir(a.dirs.Sandboxes())
	for _, entry := range entries {
		record, err := supervisor.ReadRecord(a.dirs, entry.Name())
		if err != nil || record.Project == "" || !strings.HasPrefix(dir+"/", record.Project+"/") {
			continue
		}
		if conn, err := supervisor.Dial(a.dirs, record.Name); err == nil {
			_ = conn.Close()
			here = append(here, record.Name)
		}
	}
	switch len(here) {
	case 0:
		return nil, errNoneHere
	case 1:
		return sandbox.Open(a.dirs, here[0])
	}
	return nil, fmt.Errorf("several sandboxes run in this folder; choose with --name from %s", strings.Join(here, ", "))
}
