package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/remote"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/sandbox/local"
)

// namesSandbox gives a command from least to most arguments, of which the first is a sandbox's name.
// With one too few, or none before --, the name is that of this folder's only sandbox.
func (a *app) namesSandbox(command *cobra.Command, least, most int) *cobra.Command {
	run := command.RunE
	command.RunE = func(cmd *cobra.Command, args []string) error {
		usage := fmt.Errorf("use `%s`; `jetable ls` lists the sandboxes", strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		if least > 0 && (len(args) == least-1 || cmd.ArgsLenAtDash() == 0 && strings.Contains(cmd.Use, "COMMAND")) {
			name, err := a.nameHere(cmd)
			if err != nil {
				return fmt.Errorf("%w; %w", err, usage)
			} else if len(args) == 1 && args[0] == name && least == 2 { // it is the other word that is missing
				return usage
			}
			args = append([]string{name}, args...)
		}
		if len(args) < least || len(args) > most {
			return usage
		}
		return run(cmd, args)
	}
	command.ValidArgsFunction = func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if d, err := dirs.Find(); err == nil && (len(args) == 0 || strings.HasSuffix(command.Use, "NAME...]")) {
			all, _ := local.At(d).List(cmd.Context())
			for _, s := range all {
				names = append(names, s.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	return command
}

// open returns the named sandbox of the command's host.
func (a *app) open(cmd *cobra.Command, name string) (sandbox.Sandbox, error) {
	host, err := a.host(cmd)
	if err != nil {
		return nil, err
	}
	s, err := host.Open(cmd.Context(), name)
	if on := cmd.Flags().Lookup("on"); err != nil && on != nil && !on.Changed && a.on == "" {
		if server := remote.Where(a.dirs, name); server != "" {
			a.say(fmt.Sprintf("%s is on %s; add --on %[2]s", name, server))
		}
	}
	return s, err
}

// openAs is open for a command that needs an optional interface, to verb the sandbox.
func openAs[T any](a *app, cmd *cobra.Command, name, verb string) (able T, _ error) {
	s, err := a.open(cmd, name)
	if err != nil {
		return able, err
	}
	return sandbox.As[T](s, verb)
}

// awake is open, and resumes a sandbox that was saved.
func (a *app) awake(cmd *cobra.Command, name string) (sandbox.Sandbox, error) {
	s, err := a.open(cmd, name)
	if resumer, ok := s.(sandbox.Resumer); ok {
		err = resumer.Wake(cmd.Context())
	}
	return s, err
}

var errNoneHere = errors.New("no sandbox is running")

// openHere is open, or with no name, returns the sandbox that runs for this folder or one above it.
func (a *app) openHere(cmd *cobra.Command, name string) (sandbox.Sandbox, error) {
	if name != "" {
		return a.open(cmd, name)
	}
	here, err := a.listHere(cmd, true)
	switch {
	case err != nil:
		return nil, err
	case len(here) > 1:
		return nil, fmt.Errorf("several sandboxes run in this folder; choose with --name from %s", strings.Join(here, ", "))
	case len(here) == 0:
		return nil, fmt.Errorf("%w%s in this folder", errNoneHere, a.onServer())
	}
	return a.open(cmd, here[0])
}

// nameHere returns the name of this folder's sandbox, if it has just one.
func (a *app) nameHere(cmd *cobra.Command) (string, error) {
	here, err := a.listHere(cmd, false)
	switch {
	case err != nil:
		return "", err
	case len(here) > 1:
		return "", fmt.Errorf("no sandbox was named, and this folder has several: %s", strings.Join(here, ", "))
	case len(here) == 0:
		return "", fmt.Errorf("no sandbox was named, and this folder has none%s", a.onServer())
	}
	return here[0], nil
}

// listHere names the sandboxes whose project is this folder or one above it.
func (a *app) listHere(cmd *cobra.Command, running bool) (here []string, _ error) {
	dir, err := currentFolder()
	host, hostErr := a.host(cmd)
	if err := cmp.Or(err, hostErr); err != nil {
		return nil, err
	}
	all, err := host.List(cmd.Context())
	for _, s := range all {
		if (s.State == sandbox.Running || !running && s.State != sandbox.Gone) && s.Receipt != "" && strings.HasPrefix(dir+"/", s.Project+"/") {
			here = append(here, s.Name)
		}
	}
	if len(here) > 0 || errors.As(err, new(*sandbox.Damaged)) {
		return here, nil
	}
	return nil, err
}

// each goes on past a name that fails, unless the user interrupts.
func (a *app) each(names []string, do func(name string) error) (failed error) {
	for _, name := range names {
		err := do(name)
		if status, ok := errors.AsType[exitStatus](err); ok {
			failed = status
		} else if errors.As(err, new(console.Signalled)) {
			return err
		} else if err != nil {
			a.say(err.Error())
			failed = exitStatus(statusFailed)
		}
	}
	return failed
}
