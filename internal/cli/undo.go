package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/host/printable"
)

func init() { register(newUndoCommand) }

func newUndoCommand(a *app) *cobra.Command {
	var options restore.Options
	var redo bool
	command := &cobra.Command{
		Use:   "undo [ID] [-- PATH...]",
		Short: "Take back a sandbox's changes to your files",
		Long: "Take back a sandbox's changes to your files, and what was applied from it.\n" +
			"A path that you have changed since is listed and left as it is.\n\n" + aboutIDs,
		Example:           "  jetable undo\n  jetable undo -- src/main.go docs\n  jetable undo --redo",
		ValidArgsFunction: completeReceipts,
		RunE: func(cmd *cobra.Command, args []string) error {
			r, paths, err := a.receiptAndPaths(cmd, args, false)
			if err != nil {
				return err
			}
			options.Paths = paths
			action, back := restore.Undo, "jetable undo --redo "
			if redo {
				action, back = restore.Redo, "jetable undo "
			}
			result, err := action(r, options)
			if err != nil {
				return err
			}
			switch {
			case len(result.Done) > 0:
				a.say(fmt.Sprintf("restored %s in %s; `%s` takes that back", receipt.Count(len(result.Done), "path"), printable.Line(r.Project), back+r.ID))
			case len(result.Kept)+len(result.Failed)+len(paths.Unused()) == 0:
				a.sayNothingToUndo(r)
			}
			if r.Running() && len(result.Done) > 0 {
				a.say("the sandbox is still running, and may change them again")
			}
			return a.listProblems(r, result, paths, "kept")
		},
	}
	command.Flags().BoolVar(&redo, "redo", false, "take back the last undo")
	command.Flags().BoolVarP(&options.Force, "force", "f", false, "also overwrite what you changed since (--redo brings it back)")
	return ofAnyHost(command)
}

func (a *app) sayNothingToUndo(r *receipt.Receipt) {
	text := "receipt " + r.ID + " has nothing to undo"
	if restore.CanRedo(r) {
		text += "; `jetable undo --redo " + r.ID + "` takes back the last undo"
	}
	if earlier := r.Earlier(func(c receipt.Change) bool { return !c.Held && !c.Undone }); earlier != nil {
		text += "; `jetable undo " + earlier.ID + "` takes back an earlier sandbox's changes"
	}
	a.say(text)
}

// listProblems names what undo or apply left as it was, and fails if that was not on purpose.
func (a *app) listProblems(r *receipt.Receipt, result restore.Result, paths *receipt.Selection, kept string) error {
	for _, p := range result.Kept {
		a.say(printable.Line(kept + " " + p.Path + ": " + p.Reason))
	}
	if len(result.Kept) > 0 {
		a.say("--force overwrites what was changed outside the sandbox, and can be taken back too")
	}
	for _, p := range result.Failed {
		a.say(printable.Line("cannot change " + p.Path + ": " + p.Reason))
	}
	if len(result.Failed) > 0 {
		return fmt.Errorf("%s could not be changed; mend the cause and run the command again", receipt.Count(len(result.Failed), "path"))
	}
	if unused := paths.Unused(); len(unused) > 0 {
		return fmt.Errorf("receipt %s has no such change to %s; `jetable receipt %[1]s` lists its changes", r.ID, printable.Line(receipt.Some(unused)))
	}
	return nil
}
