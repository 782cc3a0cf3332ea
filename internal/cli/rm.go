package cli

import (
	"errors"
	"math"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/sandbox"
)

func init() { register(newRemoveCommand) }

func newRemoveCommand(a *app) *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use:   "rm [NAME...]",
		Short: "Remove sandboxes, with their disks and snapshots",
		Long:  "Remove sandboxes, with their disks and snapshots. Receipts and held changes stay.",
		RunE: func(cmd *cobra.Command, names []string) error {
			return a.each(names, func(name string) error { return a.remove(cmd, name, force) })
		},
	}
	command.Flags().BoolVarP(&force, "force", "f", false, "also remove one that is running")
	return a.namesSandbox(onAnyHost(command), 1, math.MaxInt)
}

func (a *app) remove(cmd *cobra.Command, name string, force bool) error {
	s, err := a.open(cmd, name)
	if damaged, ok := errors.AsType[*sandbox.Damaged](err); ok {
		return damaged.Remove()
	} else if err != nil {
		return err
	}
	if err := s.Remove(cmd.Context(), force); err != nil {
		return err
	}
	if r, err := receipt.Find(a.dirs.Receipts(), s.Record().Receipt); err == nil {
		if waiting, _ := r.HeldChanges(); len(waiting) > 0 {
			a.say(s.Record().Name + " left " + receipt.Count(len(waiting), "held change") + "; `jetable apply " + r.ID + "` still works")
		}
	}
	return nil
}
