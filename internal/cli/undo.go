package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox"
)

func init() { register(newUndoCommand) }

func newUndoCommand(a *app) *cobra.Command {
	var options restore.Options
	var redo bool
	var turns turnFlag
	command := &cobra.Command{
		Use:   "undo [ID] [-- PATH...]",
		Short: "Take back a sandbox's changes to your files",
		Long: "Take back a sandbox's changes to your files, and what was applied from it.\n" +
			"Your own edits stay, and with --turn those of other turns too. A file where\nthey conflict with the change is listed and left as it is.\n\n" + aboutIDs,
		Example:           "  jetable undo\n  jetable undo --turn 2\n  jetable undo -- src/main.go docs\n  jetable undo --redo",
		ValidArgsFunction: completeReceipts,
		RunE: func(cmd *cobra.Command, args []string) error {
			r, paths, err := a.receiptAndPaths(cmd, args, len(turns) > 0, true)
			if err != nil {
				return err
			}
			if options.During, err = turns.spans(r); err != nil {
				return err
			}
			options.Paths = paths
			_ = a.here().Fetch(cmd.Context(), r, nil)
			defer a.here().Fetch(cmd.Context(), r, nil) //nolint:errcheck // It only asks a running sandbox to look.
			var out sandbox.Outcome
			way, _ := restore.LastReturn(r)
			if redo {
				out, err = sandbox.Redo(cmd.Context(), a.chosen, r, options)
			} else {
				out.Files, err = restore.Undo(r, options)
			}
			if err != nil {
				return err
			} else if redo && way != nil && paths == nil {
				return a.sayReturn(r, out)
			}
			result := out.Files
			now, _ := r.Place(r.Project)
			switch restored := "restored " + receipt.Count(len(result.Done), "path") + " in " + printable.Line(now); {
			case len(result.Done) > 0 && redo:
				a.say(restored + "; `jetable undo " + r.ID + "` takes back all that the sandbox did")
			case len(result.Done) > 0:
				a.say(restored + "; `jetable undo --redo " + r.ID + "` takes that back")
			case len(result.Kept)+len(result.Failed)+len(paths.Unused()) == 0 && !result.Conversation:
				a.sayNothingToUndo(r, turns)
			}
			a.sayHow(r, result)
			if r.Running() && len(result.Done) > 0 {
				a.say("the sandbox is still running, and may change them again")
			}
			return a.listProblems(r, result, paths, "kept")
		},
	}
	command.Flags().BoolVar(&redo, "redo", false, "take back the last undo or rewind")
	command.Flags().BoolVarP(&options.Force, "force", "f", false, "also overwrite what you changed since (--redo brings it back)")
	turns.add(command, "only what turn `N` did")
	command.MarkFlagsMutuallyExclusive("turn", "redo")
	return ofAnyHost(command)
}

// sayHow names the paths that were changed in some other way than by being replaced on the host.
func (a *app) sayHow(r *receipt.Receipt, result restore.Result) {
	if len(result.Merged) > 0 {
		a.say("merged with other edits: " + printable.Line(receipt.Some(result.Merged)))
	}
	if len(result.Held) > 0 {
		a.say(printable.Line(fmt.Sprintf("changed only among the held changes: %s; `jetable diff --held %s` shows what waits", receipt.Some(result.Held), r.ID)))
	}
	if len(result.Lost) > 0 {
		a.say("the disk is full, so --redo may not bring back " + printable.Line(receipt.Some(result.Lost)))
	}
}

func (a *app) sayNothingToUndo(r *receipt.Receipt, turns turnFlag) {
	text := turns.of(r) + " has nothing to undo"
	if restore.Last(r) != "" {
		text += "; `jetable undo --redo " + r.ID + "` takes back the last undo"
	}
	if earlier := r.Earlier(func(c receipt.Change) bool { return !c.Held && !c.Undone }); earlier != nil && len(turns) == 0 {
		text += "; `jetable undo " + earlier.ID + "` takes back an earlier sandbox's changes"
	}
	a.say(text)
}

// listProblems names what undo or apply left as it was, and fails if that was not on purpose.
func (a *app) listProblems(r *receipt.Receipt, result restore.Result, paths *receipt.Selection, kept string) error {
	for _, p := range result.Kept {
		a.say(printable.Line(kept + " " + p.Path + ": " + p.Reason))
	}
	if result.Forcible {
		a.say("--force overwrites the edits that are in the way, and can be taken back too")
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
