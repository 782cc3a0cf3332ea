package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/cli/render"
	"github.com/jetable/jetable/internal/history/receipt"
)

func init() { register(newTurnsCommand) }

// turnList is the JSON of `jetable turns`.
type turnList struct {
	Version int         `json:"version"`
	Turns   []briefTurn `json:"turns"`
}

type briefTurn struct {
	Number   int              `json:"number"`
	Prompt   string           `json:"prompt"`
	Commands []string         `json:"commands"`
	Changed  []receipt.Change `json:"changed"`
	Usage    receipt.Usage    `json:"usage"`
}

func newTurnsCommand(a *app) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "turns [ID]",
		Short: "List a sandbox's turns: each prompt, command or try of a job",
		Long:  "List a sandbox's turns: each prompt, command or try of a job.\n\n" + aboutIDs,
		Example: `  jetable turns
  jetable diff --turn 2
  jetable undo --turn 2`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeReceipts,
		RunE: func(cmd *cobra.Command, args []string) error {
			r, host, fetched, err := a.findMeant(cmd, args, search{matters: (*receipt.Receipt).Changed, fetches: true, takesBack: true}) // as for undo, which takes its numbers
			if err == nil && !fetched {
				err = fetch(cmd.Context(), host, r, nil)
			}
			if err != nil {
				return err
			}
			turns, err := r.Story()
			switch {
			case err != nil:
				return err
			case asJSON:
				return printTurns(turns)
			case len(turns) == 0:
				a.say("receipt " + r.ID + " has no turns: nothing was asked of an agent, run or changed")
				return nil
			}
			return paged(func(w io.Writer) { render.Turns(w, turns) })
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return ofAnyHost(command)
}

func printTurns(turns []receipt.Turn) error {
	list := turnList{Version: 1, Turns: []briefTurn{}}
	for _, t := range turns {
		list.Turns = append(list.Turns, briefTurn{t.Number, t.Prompt, t.Commands, t.Changed, t.Usage})
	}
	return printJSON(list)
}
