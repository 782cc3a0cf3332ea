package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox"
)

func init() { register(newRewindCommand) }

func newRewindCommand(a *app) *cobra.Command {
	var w sandbox.Rewind
	command := &cobra.Command{
		Use:   "rewind [ID] N",
		Short: "Go back to the end of a turn: files, machine and conversation",
		Long: "Go back to the end of turn N: the folder, held changes, the machine's disk and\n" +
			"memory, and the agent's conversation. Where the turn has no snapshot, only the\n" +
			"files and the conversation go back. Your own edits stay.\n\n" +
			aboutAnyID + "it is the latest sandbox in this folder that had a prompt or changed something.",
		Example:           "  jetable turns\n  jetable rewind 2\n  jetable undo --redo",
		ValidArgsFunction: completeReceipts,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			const usage = "use `jetable rewind [ID] N`, with a number from `jetable turns`"
			if len(args) < 1 || len(args) > 2 {
				return errors.New(usage)
			}
			id, number := args[:len(args)-1], args[len(args)-1]
			if w.Turn, err = strconv.Atoi(number); err != nil {
				return fmt.Errorf("%.80q is not a turn's number; %s", number, usage)
			}
			r, host, _, err := a.findMeant(cmd, id, search{matters: hasPast, takesBack: true})
			if err != nil {
				return err
			}
			out, err := host.Rewind(cmd.Context(), r, w)
			if err != nil {
				return err
			}
			a.sayLines(out.Notice)
			a.sayHow(r, out.Files)
			if err = a.listProblems(r, out.Files, nil, "kept"); err != nil {
				a.say(err.Error())
				err = exitStatus(statusFailed)
			}
			if out.Changed() {
				a.say(fmt.Sprintf("rewound %s%s to the end of turn %d; `jetable undo --redo %s` takes that back", wentBack(out), a.onServer(), w.Turn, r.ID))
			} else if len(out.Files.Kept)+len(out.Files.Failed) == 0 {
				a.say(fmt.Sprintf("nothing to rewind: %s has changed no file since the end of turn %d", printable.Word(r.Sandbox), w.Turn))
			}
			return err
		},
	}
	command.Flags().BoolVarP(&w.Force, "force", "f", false, "also overwrite what you changed since (undo --redo brings it back)")
	return ofAnyHost(command)
}

// sayReturn tells how `undo --redo` has taken back a rewind of a machine, or on a server.
func (a *app) sayReturn(r *receipt.Receipt, out sandbox.Outcome) error {
	a.sayLines(out.Notice)
	text := "restored " + wentBack(out) + a.onServer() + " as before the rewind"
	if out.Undo != "" {
		text += printable.Line(fmt.Sprintf("; what the sandbox has done since is in its snapshot %s", printable.Word(out.Undo)))
	}
	a.say(text)
	a.sayHow(r, out.Files)
	return a.listProblems(r, out.Files, nil, "kept")
}

func (a *app) sayLines(text string) {
	for line := range strings.Lines(text) {
		a.say(printable.Line(strings.TrimSuffix(line, "\n")))
	}
}

// hasPast also counts an agent that has changed only its machine.
func hasPast(r *receipt.Receipt) (bool, error) {
	turns, err := r.Turns()
	if err != nil || slices.ContainsFunc(turns, func(t receipt.Turn) bool { return t.Prompt != "" }) {
		return true, err
	}
	return r.Changed()
}

// wentBack lists what a rewind, or the way back from one, has changed.
func wentBack(out sandbox.Outcome) string {
	var parts []string
	if out.Undo != "" {
		parts = append(parts, "the machine")
	}
	if out.Files.Conversation {
		parts = append(parts, "the conversation")
	}
	paths := receipt.Count(len(out.Files.Done), "path")
	if parts == nil {
		return paths
	}
	return strings.Join(parts, ", ") + " and " + paths
}
