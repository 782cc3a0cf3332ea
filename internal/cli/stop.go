package cli

import (
	"errors"
	"math"
	"os"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
)

func init() {
	register(newStopCommand)
	register(newStartCommand)
	register(newRemoveCommand)
}

func newStopCommand(a *app) *cobra.Command {
	var save, force bool
	command := &cobra.Command{
		Use:   "stop NAME...",
		Short: "Stop sandboxes",
		Long: `Stop sandboxes. One that was started with --keep shuts down and keeps its disk.
Any other is thrown away. Receipts and held changes stay.`,
		RunE: func(_ *cobra.Command, names []string) error {
			stop := (*jetable.Sandbox).Stop
			if save {
				stop = (*jetable.Sandbox).Save
			} else if force {
				stop = (*jetable.Sandbox).Kill
			}
			return a.eachSandbox(names, func(s *sandbox.Sandbox) error {
				if !s.Running() {
					a.say(s.Name + " is not running")
					return nil
				}
				err := a.with(s.Name, stop)
				if err == nil && s.Detached { // otherwise its own jetable does
					a.summarize(s.Receipt)
				}
				return err
			})
		},
	}
	command.Flags().BoolVar(&save, "save", false, "save a kept sandbox's memory, so that it resumes with its processes")
	command.Flags().BoolVarP(&force, "force", "f", false, "do not wait for it to shut down, as in a power cut")
	command.MarkFlagsMutuallyExclusive("save", "force")
	return namesSandbox(command, 1, math.MaxInt)
}

func newStartCommand(a *app) *cobra.Command {
	var attach bool
	command := &cobra.Command{
		Use:   "start NAME...",
		Short: "Start kept sandboxes again, in the background",
		Long: `Start kept sandboxes again, in the background.

One that was saved resumes with its processes. Any other boots from its disk and
stays up until jetable stop; a detached command that was cut short runs again.`,
		RunE: func(cmd *cobra.Command, names []string) error {
			if attach && len(names) > 1 {
				return errors.New("only one sandbox can have this terminal; name one, or leave out --attach")
			}
			return a.eachSandbox(names, func(s *sandbox.Sandbox) error {
				wasRunning := s.Running()
				if !wasRunning {
					ctx, stop := console.Interruptible(cmd.Context())
					err := s.Restart(ctx, os.Getenv)
					if stop(); err != nil {
						return err
					}
					a.sayStarted(s)
				}
				switch {
				case attach && (s.Command != "" || !s.Detached):
					return a.attach(cmd.Context(), s)
				case attach:
					return a.runAgain(cmd.Context(), s, wasRunning)
				case wasRunning:
					a.say(s.Name + " is running already")
				}
				return nil
			})
		},
	}
	command.Flags().BoolVarP(&attach, "attach", "a", false, "put its command on this terminal, and run it again if it has ended")
	return namesSandbox(command, 1, math.MaxInt)
}

func newRemoveCommand(a *app) *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use:   "rm NAME...",
		Short: "Remove sandboxes, with their disks and snapshots",
		Long:  "Remove sandboxes, with their disks and snapshots. Receipts and held changes stay.",
		RunE: func(cmd *cobra.Command, names []string) error {
			return a.eachSandbox(a.removeUnreadable(names), func(s *sandbox.Sandbox) error {
				if err := s.Remove(cmd.Context(), force); err != nil {
					return err
				}
				if r, err := receipt.Find(a.dirs.Receipts(), s.Receipt); err == nil {
					if waiting, _ := r.HeldChanges(); len(waiting) > 0 {
						a.say(s.Name + " left " + receipt.Count(len(waiting), "held change") + "; `jetable apply " + r.ID + "` still works")
					}
				}
				return nil
			})
		},
	}
	command.Flags().BoolVarP(&force, "force", "f", false, "also remove one that is running")
	return namesSandbox(command, 1, math.MaxInt)
}

// removeUnreadable removes the kept sandboxes whose records are damaged, and returns the other names.
func (a *app) removeUnreadable(names []string) (others []string) {
	for _, name := range names {
		if !sandbox.RemoveUnreadable(a.dirs, name) {
			others = append(others, name)
		}
	}
	return others
}
