package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/wire"
)

func init() {
	register(newAttachCommand)
	register(newWaitCommand)
}

func newAttachCommand(a *app) *cobra.Command {
	return a.orRace(a.namesSandbox(onAnyHost(&cobra.Command{
		Use:   "attach [NAME]",
		Short: "Put a detached sandbox's command on this terminal",
		Long: "Put a detached sandbox's command on this terminal, with its screen as it was.\n" +
			console.DetachKeys + " leaves it running, and so does closing the terminal.",
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.awake(cmd, args[0])
			if err != nil {
				return err
			}
			return a.attach(cmd.Context(), s)
		},
	}), 1, 1), a.awaitRace)
}

// attach joins a sandbox's command or its job, or sums up one that has left its results on a server.
func (a *app) attach(ctx context.Context, s sandbox.Sandbox) error {
	if j, ok := s.(job.Followed); ok {
		_ = tether(ctx, s) // it may have ended
		return a.followJob(ctx, j, os.Stderr, false)
	}
	info, err := s.Inspect(ctx)
	if err == nil && info.State == sandbox.Gone {
		a.say(fmt.Sprintf("%s has ended; `jetable logs %[1]s` shows what it printed", info.Name))
		return a.wait(ctx, s)
	} else if err == nil {
		err = tether(ctx, s)
	}
	if err != nil {
		return err
	}
	status, err := console.Attend(ctx, s, wire.Exec{}, console.Visiting, a.menu(s))
	switch {
	case errors.Is(err, console.ErrDetached):
		a.sayDetached(s)
		return nil
	case a.wasTaken(ctx, s, err):
		return nil
	case err != nil && !errors.Is(err, sandbox.ErrEnded):
		return err
	case err == nil && s.Record().Stay:
		return exitStatus(status)
	}
	return a.wait(ctx, s)
}

func tether(ctx context.Context, s sandbox.Sandbox) error {
	if tethered, ok := s.(sandbox.Tethered); ok {
		return tethered.Tether(ctx)
	}
	return nil
}

// wasTaken reports, and says, whether err means that a detached sandbox's command has gone to another terminal.
func (a *app) wasTaken(ctx context.Context, s sandbox.Sandbox, err error) bool {
	taken := errors.Is(err, sandbox.ErrEnded) && sandbox.HasCommand(ctx, s)
	if taken {
		a.say(s.Record().Name + " was attached from another terminal")
	}
	return taken
}

func (a *app) wait(ctx context.Context, s sandbox.Sandbox) error {
	ending, err := s.Wait(ctx)
	return a.report(s.Record(), ending, err)
}

func (a *app) sayDetached(s sandbox.Sandbox) {
	a.say(fmt.Sprintf("%s goes on; `jetable attach %[1]s` returns to it, and `jetable stop %[1]s` stops it", s.Record().Name))
}

// runAgain runs a kept sandbox's command once more, on this terminal.
func (a *app) runAgain(ctx context.Context, s sandbox.Sandbox, args []string, stay bool) error {
	if len(args) == 0 {
		return fmt.Errorf("%s has no command to run again; `jetable exec %[1]s` opens a shell in it", s.Record().Name)
	}
	if err := tether(ctx, s); err != nil {
		return err
	}
	return a.attend(ctx, s, wire.Exec{Args: args}, stay)
}

func newWaitCommand(a *app) *cobra.Command {
	return a.orRace(a.namesSandbox(onAnyHost(&cobra.Command{
		Use:   "wait [NAME]",
		Short: "Wait for a sandbox to stop, and exit with its status",
		RunE: func(cmd *cobra.Command, args []string) error {
			host, err := a.host(cmd)
			if err != nil {
				return err
			}
			s, err := a.open(cmd, args[0])
			if err == nil {
				return a.wait(cmd.Context(), s)
			}
			if ending, id, ok := host.Ended(cmd.Context(), args[0]); ok {
				return a.report(sandbox.Record{Receipt: id}, ending, nil)
			}
			return err
		},
	}), 1, 1), a.awaitRace)
}
