package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/cli/render"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/printable"
)

func init() { register(newReceiptCommand) }

func newReceiptCommand(a *app) *cobra.Command {
	var asJSON, asHTML, list, follow, all bool
	command := &cobra.Command{
		Use:   "receipt [ID]",
		Short: "Show what a sandbox read, changed and reached",
		Long:  "Show what a sandbox read, changed and reached.\n\n" + aboutIDs,
		Example: `  jetable receipt
  jetable receipt --html > receipt.html
  jetable receipt --json | jq .network`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeReceipts,
		RunE: func(cmd *cobra.Command, args []string) error {
			if list {
				return a.listReceipts(asJSON)
			}
			r, err := a.findReceipt(args)
			switch {
			case err != nil:
				return err
			case follow:
				return followReceipt(cmd, r, asJSON)
			case asHTML:
				return a.writePage(r)
			}
			report, err := r.Report()
			if err != nil {
				return err
			}
			if asJSON {
				return printReceiptJSON(report)
			}
			return paged(func(w io.Writer) { render.Text(w, report, all) })
		},
	}
	flags := command.Flags()
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	flags.BoolVar(&asHTML, "html", false, "print one self-contained page, with a timeline and the diff")
	flags.BoolVarP(&list, "list", "l", false, "list the receipts of every folder")
	flags.BoolVarP(&follow, "follow", "f", false, "print events as they happen, until the sandbox stops")
	flags.BoolVar(&all, "all", false, "also list git's own files in .git")
	command.MarkFlagsMutuallyExclusive("json", "html")
	command.MarkFlagsMutuallyExclusive("html", "list", "follow")
	return command
}

const aboutIDs = "ID is a receipt's ID, the start of one, or a sandbox's name. Without it,\nthe receipt is that of the sandbox that last started in this folder."

// findReceipt returns the receipt that id names, or this folder's latest if id is empty.
func (a *app) findReceipt(id []string) (*receipt.Receipt, error) {
	if a.chosen != nil {
		return a.chosen, nil
	}
	if len(id) > 0 {
		return receipt.Find(a.dirs.Receipts(), id[0])
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("find this folder: %w; give the receipt's ID, from `jetable receipt --list`", err)
	}
	return receipt.Latest(a.dirs.Receipts(), dir)
}

// receiptAndPaths reads the arguments "[ID] [-- PATH...]".
func (a *app) receiptAndPaths(cmd *cobra.Command, args []string) (*receipt.Receipt, *receipt.Selection, error) {
	dash := cmd.ArgsLenAtDash()
	if dash < 0 {
		dash = len(args)
	}
	usage := fmt.Sprintf("paths go after two dashes: %s [ID] -- PATH", cmd.CommandPath())
	if dash > 1 {
		return nil, nil, errors.New("more than one ID; " + usage)
	}
	r, err := a.findReceipt(args[:dash])
	if errors.Is(err, receipt.ErrNotFound) && dash == 1 {
		return nil, nil, fmt.Errorf("%w, and %s", err, usage)
	} else if err != nil {
		return nil, nil, err
	}
	dir, _ := os.Getwd()
	for _, path := range args[dash:] {
		if path == "" {
			return nil, nil, errors.New(`a path is empty; write "." for the whole folder`)
		}
	}
	return r, r.Select(dir, args[dash:]), nil
}

func (a *app) listReceipts(asJSON bool) error {
	all, err := receipt.List(a.dirs.Receipts())
	headers, reports := []receipt.Header{}, []*receipt.Report{}
	for _, r := range all {
		if headers = append(headers, r.Header); asJSON {
			continue
		}
		report, readErr := r.Activity()
		if err = errors.Join(err, readErr); readErr == nil {
			report.Read = nil
			reports = append(reports, report)
		}
	}
	if asJSON {
		return errors.Join(err, printReceiptJSON(headers))
	}
	return errors.Join(err, paged(func(w io.Writer) { render.List(w, reports) }))
}

func followReceipt(cmd *cobra.Command, r *receipt.Receipt, asJSON bool) error {
	return r.Follow(cmd.Context(), func(e receipt.Entry) {
		if line := render.Entry(e); asJSON {
			data, _ := json.Marshal(e)
			fmt.Println(render.SafeJSON(data))
		} else if line != "" {
			fmt.Println(line)
		}
	})
}

// writePage prints the page, or saves it when that would only fill a terminal.
func (a *app) writePage(r *receipt.Receipt) error {
	if isTerminal(os.Stdout) {
		path, err := render.SaveHTML(r)
		if err == nil {
			a.say("open file://" + path + " in a browser, or redirect the output to save the page elsewhere")
		}
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	return errors.Join(render.HTML(out, r), out.Flush())
}

func printReceiptJSON[T *receipt.Report | []receipt.Header](value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err == nil {
		_, err = fmt.Println(render.SafeJSON(data))
	}
	return err
}

func completeReceipts(_ *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	if found, err := dirs.Find(); err == nil {
		all, _ := receipt.List(found.Receipts())
		for _, r := range all {
			ids = append(ids, cobra.CompletionWithDesc(r.ID, r.Started.Local().Format("Jan 2 15:04 ")+printable.Line(r.Project)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
