package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/patch"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/settings"
)

func init() { register(newBisectCommand) }

// bisection is the JSON of `jetable bisect`.
type bisection struct {
	Version int    `json:"version"`
	Receipt string `json:"receipt"`
	job.Bisection
	Prompt   string           `json:"prompt,omitempty"`
	Commands []string         `json:"commands,omitempty"`
	Changed  []receipt.Change `json:"changed,omitempty"`
	Undo     string           `json:"undo,omitempty"`
}

func newBisectCommand(a *app) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "bisect [flags] [ID] -- COMMAND...",
		Short: "Find the first turn after which a command fails",
		Long: "Find the first turn after which a command fails, by running it in new sandboxes\nthat start from the turns. The status is 0 if there is one, and otherwise 1.\n\n" +
			aboutIDs,
		Example:           "  jetable bisect -- make test\n  jetable bisect dev -- sh -c 'npm test -- login'",
		ValidArgsFunction: completeReceipts,
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	flags := settings.BindBisect(command.Flags())
	command.RunE = func(cmd *cobra.Command, args []string) error {
		dash := cmd.ArgsLenAtDash()
		if dash < 0 || dash > 1 || dash == len(args) {
			return errors.New("use `jetable bisect [ID] -- COMMAND`, as in `jetable bisect -- make test`")
		}
		r, err := a.bisected(args[:dash])
		if err != nil {
			return err
		}
		flags.Default("from", r.ID)
		chosen, err := a.settings(flags)
		if err != nil {
			return err
		}
		request := sandbox.Request{Settings: chosen, Args: args[dash:], Confirm: a.confirm}
		if err := a.here().ConfirmFolders(&request); err != nil {
			return err
		}
		return a.bisect(cmd.Context(), r, request, asJSON)
	}
	return command
}

// bisected returns the receipt that is meant. To bisect, --on says where the command runs, and not where the turns did.
func (a *app) bisected(id []string) (*receipt.Receipt, error) {
	plain := &cobra.Command{Use: "jetable bisect"}
	plain.SetContext(context.Background())
	r, _, _, err := a.findMeant(plain, id, search{matters: (*receipt.Receipt).Changed, fetches: true, takesBack: true})
	if err == nil {
		err = r.CheckTurns()
	}
	return r, err
}

func (a *app) bisect(ctx context.Context, r *receipt.Receipt, request sandbox.Request, asJSON bool) error {
	ctx, stop := console.Interruptible(ctx)
	defer stop()
	_ = a.here().Fetch(ctx, r, nil)
	turns, err := r.Story()
	if err != nil {
		return err
	}
	command := printable.Words(request.Args)
	found, err := job.Bisect(ctx, a.choose(request.Settings.On), request, turns, func(run job.Trial) {
		verdict := "passes"
		if run.Status != 0 {
			verdict = "fails, with status " + strconv.Itoa(run.Status)
		}
		a.say(fmt.Sprintf("%s: %s", afterTurn(run.Turn), verdict))
	})
	if err != nil {
		return err
	}
	result := bisection{Version: 1, Receipt: r.ID, Bisection: found}
	var culprit receipt.Turn
	for _, t := range turns {
		if found.Turn != nil && t.Number == *found.Turn {
			culprit, result.Undo = t, fmt.Sprintf("jetable undo %s --turn %d", r.ID, t.Number)
			result.Prompt, result.Commands, result.Changed = t.Prompt, t.Commands, t.Changed
		}
	}
	switch {
	case asJSON:
		err = printJSON(result)
	case found.Result == job.Found:
		err = printCulprit(r, culprit, result, command)
	case found.Result == job.FailedFromStart:
		quote(os.Stdout, found.Output)
		fmt.Printf("`%s` failed from the start, before the first turn of %s\n", command, r.ID)
	default:
		fmt.Printf("`%s` never fails: it passes after every turn of %s\n", command, r.ID)
	}
	if err == nil && found.Result != job.Found {
		return exitStatus(statusNonePassed)
	}
	return err
}

func afterTurn(number int) string {
	if number == 0 {
		return "before the first turn"
	}
	return "after turn " + strconv.Itoa(number)
}

func printCulprit(r *receipt.Receipt, t receipt.Turn, found bisection, command string) error {
	changes, _, err := patch.Select(r, nil, false, false, t.Spans...)
	if err != nil {
		return err
	}
	fmt.Printf("turn %d of %s is the first after which `%s` fails\n\n", t.Number, r.ID, command)
	if t.Prompt != "" || len(t.Commands) == 0 {
		quote(os.Stdout, t.Prompt)
	} else {
		quote(os.Stdout, "$ "+t.Commands[0])
	}
	printChanges(&patch.Printer{Out: os.Stdout, Colour: wantsColour()}, changes, false)
	if found.Output != "" {
		fmt.Println("\nthe command then ended with:")
		quote(os.Stdout, found.Output)
	}
	fmt.Printf("`%s` takes it back\n", found.Undo)
	return nil
}

// quote sets off text of the guest's, so that it cannot pass for jetable's.
func quote(w io.Writer, text string) {
	if text != "" {
		fmt.Fprintf(w, "  | %s\n\n", strings.ReplaceAll(printable.Text(text), "\n", "\n  | "))
	}
}
