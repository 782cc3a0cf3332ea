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
func namesSandbox(command *cobra.Command, least, most int) *cobra.Command {
	command.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("use `%s`; `jetable ls` lists the sandboxes", strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		}
		return nil
	}
	command.ValidArgsFunction = func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if d, err := dirs.Find(); err == nil && (len(args) == 0 || strings.HasSuffix(command.Use, "NAME...")) {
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
	dir, err := currentFolder()
	host, hostErr := a.host(cmd)
	if err := cmp.Or(err, hostErr); err != nil {
		return nil, err
	}
	all, err := host.List(cmd.Context())
	var here []string
	for _, s := range all {
		if s.State == sandbox.Running && s.Receipt != "" && strings.HasPrefix(dir+"/", s.Project+"/") {
			here = append(here, s.Name)
		}
	}
	switch {
	case len(here) == 1:
		return host.Open(cmd.Context(), here[0])
	case len(here) > 1:
		return nil, fmt.Errorf("several sandboxes run in this folder; choose with --name from %s", strings.Join(here, ", "))
	case err != nil && !errors.As(err, new(*sandbox.Damaged)):
		return nil, err
	}
	return nil, fmt.Errorf("%w%s in this folder", errNoneHere, a.onServer())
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
