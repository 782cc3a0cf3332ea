package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/sandbox"
)

// namesSandbox gives a command from least to most arguments, of which the first is a sandbox's name.
func namesSandbox(command *cobra.Command, least, most int) *cobra.Command {
	command.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("use `%s`; `jetable ls` lists the sandboxes", strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		}
		return nil
	}
	command.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if d, err := dirs.Find(); err == nil && (len(args) == 0 || strings.HasSuffix(command.Use, "NAME...")) {
			all, _ := sandbox.List(d)
			for _, s := range all {
				names = append(names, s.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	return command
}

// eachSandbox goes on past a name that fails.
func (a *app) eachSandbox(names []string, do func(*sandbox.Sandbox) error) (failed error) {
	for _, name := range names {
		s, err := sandbox.Open(a.dirs, name)
		if err == nil {
			err = do(s)
		}
		if status, ok := errors.AsType[exitStatus](err); ok {
			failed = status
		} else if err != nil {
			a.say(err.Error())
			failed = exitStatus(statusFailed)
		}
	}
	return failed
}

// with calls a method of the named sandbox.
func (a *app) with(name string, do func(*jetable.Sandbox) error) error {
	s, err := jetable.Home(a.dirs).Open(name)
	if err != nil {
		return err
	}
	return do(s)
}

// awake returns the named sandbox, which it resumes if it was saved.
func (a *app) awake(ctx context.Context, name string) (*sandbox.Sandbox, error) {
	s, err := sandbox.Open(a.dirs, name)
	if err != nil {
		return nil, err
	}
	woke, err := s.Wake(ctx, os.Getenv)
	if woke {
		a.sayStarted(s)
	}
	return s, err
}

func (a *app) sayStarted(s *sandbox.Sandbox) {
	if s.Notice != "" {
		a.say(s.Notice)
	}
	a.sayPorts(s.Ports)
}
