package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/patch"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/remote"
)

func init() { register(newDiffCommand) }

type diffOptions struct {
	stat, held, all, raw bool
	colour               string
	turns                turnFlag
}

func newDiffCommand(a *app) *cobra.Command {
	var o diffOptions
	command := &cobra.Command{
		Use:               "diff [ID [ID]] [-- PATH...]",
		Short:             "Show how a sandbox changed files, and the changes that it holds",
		Long:              "Show how a sandbox changed files, and the changes that it holds.\nWith two IDs, show how the second left them against how the first did.\n\n" + aboutIDs,
		Example:           "  jetable diff --stat\n  jetable diff --turn 2\n  jetable diff -- src '*.md'",
		ValidArgsFunction: completeReceipts,
		RunE: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash == 2 || dash < 0 && len(args) == 2 {
				return a.compare(cmd, args, o)
			}
			r, paths, err := a.receiptAndPaths(cmd, args, true, false)
			if err != nil {
				return err
			}
			during, err := o.turns.spans(r)
			if err != nil {
				return err
			}
			if !o.stat {
				if err := remote.NoteShown(cmd.Context(), r, paths, during...); err != nil {
					a.say("cannot note what was shown, for apply --held: " + err.Error())
				}
			}
			return a.diff(r, paths, during, o)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&o.stat, "stat", false, "only count the lines of each file")
	flags.BoolVar(&o.held, "held", false, "only what waits for jetable apply")
	flags.BoolVar(&o.all, "all", false, "also git's own files in .git")
	flags.BoolVar(&o.raw, "raw", false, "do not spell out control characters in lines, as git apply needs")
	flags.StringVar(&o.colour, "color", "auto", "`when` to colour: auto, always or never")
	o.turns.add(command, "only what turn `N` did")
	flags.Lookup("color").NoOptDefVal = "always"
	return ofAnyHost(command)
}

func (a *app) diff(r *receipt.Receipt, paths *receipt.Selection, during []journal.Span, o diffOptions) error {
	changes, inGit, err := patch.Select(r, paths, o.held, o.all, during...)
	if err != nil {
		return err
	}
	return a.showDiff(o.turns.of(r), changes, inGit, paths, o)
}

// compare shows how the second of two sandboxes left the folders, against how the first did.
func (a *app) compare(cmd *cobra.Command, args []string, o diffOptions) error {
	if o.held || len(o.turns) > 0 {
		return errors.New("two sandboxes are compared whole; leave out --held and --turn, or give one ID")
	}
	var both [2]*receipt.Receipt
	for i := range both {
		r, host, err := a.findReceipt(cmd, args[i:i+1])
		if errors.Is(err, receipt.ErrNotFound) {
			return fmt.Errorf("%w, and paths go after two dashes: jetable diff [ID] -- PATH", err)
		} else if err != nil {
			return err
		} else if err := fetch(cmd.Context(), host, r, nil); err != nil {
			return err
		}
		both[i] = r
	}
	all, err := receipt.Compare(both[0], both[1])
	if err != nil {
		return err
	}
	dir, _ := os.Getwd()
	paths := both[1].Select(dir, args[2:])
	changes, inGit := patch.Choose(all, paths, o.all, func(receipt.Change) bool { return false })
	return a.showDiff(fmt.Sprintf("%s, beside %s,", both[1].ID, both[0].ID), changes, inGit, paths, o)
}

func wantsColour() bool {
	return isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// showDiff prints changes, which are those of what.
func (a *app) showDiff(what string, changes []receipt.Change, inGit int, paths *receipt.Selection, o diffOptions) (err error) {
	colour, known := map[string]bool{"auto": wantsColour(), "always": true, "never": false}[strings.ToLower(o.colour)]
	if !known {
		return fmt.Errorf("--color=%s: write auto, always or never", o.colour)
	}
	printer := patch.Printer{Colour: colour, Raw: o.raw}
	if len(changes) > 0 {
		err = paged(func(w io.Writer) {
			printer.Out = w
			printChanges(&printer, changes, o.stat)
		})
	}
	switch unused := paths.Unused(); {
	case len(unused) > 0:
		a.say(fmt.Sprintf("%s has no change to %s", what, receipt.Some(unused)))
	case len(changes)+inGit == 0:
		a.say(what + " has no changes to show")
	}
	if inGit > 0 {
		a.say("not shown: " + receipt.Count(inGit, "file") + " in .git; --all shows them")
	}
	if printer.Escaped && !isTerminal(os.Stdout) {
		a.say("some lines have control characters, which were spelled out; --raw gives a patch that applies")
	}
	return err
}

func printChanges(printer *patch.Printer, changes []receipt.Change, stat bool) {
	var counted []patch.File
	for _, c := range changes {
		if f := patch.Of(c); stat {
			f.Hunks = nil
			counted = append(counted, f)
		} else {
			printer.Print(f)
		}
	}
	if stat {
		printer.Stat(counted)
	}
}
