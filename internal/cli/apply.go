package cli

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/remote"
)

func init() { register(newApplyCommand) }

// statusConflict means that apply left some changes held.
const statusConflict = 1

func newApplyCommand(a *app) *cobra.Command {
	var options restore.Options
	var takeHeld bool
	command := &cobra.Command{
		Use:   "apply [ID] [-- PATH...]",
		Short: "Take the changes that a sandbox held",
		Long: "Take the changes that a sandbox held. Read them first, with `jetable diff`.\n" +
			"Your own edits are merged with them by line. A file where they conflict is listed\nand stays held, and the exit status is 1.\n\n" + aboutIDs,
		Example:           "  jetable apply\n  jetable apply -- src",
		ValidArgsFunction: completeReceipts,
		RunE: func(cmd *cobra.Command, args []string) error {
			r, paths, err := a.receiptAndPaths(cmd, args, true, false)
			if err != nil {
				return err
			}
			options.Paths = paths
			stale, _ := r.Stale() // apply says what is wrong with the receipt
			result, guarded, err := remote.Apply(r, options, takeHeld)
			if err != nil {
				return err
			}
			left := len(guarded) > 0
			if left {
				a.sayStillHeld(r, guarded, takeHeld)
			}
			switch {
			case len(result.Done) > 0:
				a.say(fmt.Sprintf("applied %s to %s; `jetable undo %s` takes back all that the sandbox did",
					receipt.Count(len(result.Done), "change"), printable.Line(r.Project), r.ID))
			case len(result.Kept)+len(result.Failed)+len(paths.Unused())+len(result.Branches) == 0 && !left:
				text := "receipt " + r.ID + " holds nothing to apply"
				if earlier := r.Earlier(func(c receipt.Change) bool { return c.Held }); earlier != nil {
					text += "; `jetable diff " + earlier.ID + "` shows what an earlier sandbox holds"
				}
				a.say(text)
			}
			if a.sayHow(r, result); len(stale) > 0 && len(result.Done) > 0 {
				a.say(printable.Line("warning: changed since the sandbox read it, so its work may rest on an older version: " + receipt.Some(stale)))
			}
			a.sayBranches(r, result.Branches)
			if len(result.Runnable) > 0 {
				a.say("programs on this computer take orders from " + printable.Line(receipt.Some(result.Runnable)))
			}
			if err := a.listProblems(r, result, paths, "conflict in"); err != nil || len(result.Kept) == 0 && (!left || !takeHeld) {
				return err
			}
			return exitStatus(statusConflict)
		},
	}
	command.Flags().BoolVarP(&options.Force, "force", "f", false, "also overwrite what you changed (undo brings it back)")
	command.Flags().BoolVar(&takeHeld, "held", false, "from a server, also take hooks, tools' settings and what --hold names")
	return ofAnyHost(command)
}

func (a *app) sayBranches(r *receipt.Receipt, branches []restore.Branch) {
	project, _ := r.Place(r.Project)
	for _, b := range branches {
		git := "git"
		if filepath.IsAbs(b.Dir) {
			git += " -C " + printable.Word(b.Dir)
		} else if b.Dir != "." {
			git += " -C " + printable.Word(filepath.Join(project, b.Dir))
		}
		a.say(printable.Line(fmt.Sprintf("you have used git since, so the sandbox's commits are on the branch %s; take them with `%s merge %[1]s`", printable.Word(b.Name), git)))
	}
	if len(branches) > 0 {
		a.say("after that, `jetable apply " + r.ID + "` takes what it has not committed of the same files")
	}
}

func (a *app) sayStillHeld(r *receipt.Receipt, paths []string, takeHeld bool) {
	why := "programs on this computer may take orders from them"
	if takeHeld {
		why = "they are not as `jetable diff` last showed them"
	}
	a.say(printable.Line(fmt.Sprintf("still held, since %s: %s; read with `jetable diff --held %s`, take with `jetable apply --held %[3]s`", why, receipt.Some(paths), r.ID)))
}
