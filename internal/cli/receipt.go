package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/cli/render"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/sandbox"
)

func init() { register(newReceiptCommand) }

func newReceiptCommand(a *app) *cobra.Command {
	var asJSON, asHTML, list, follow, all, remove, force bool
	command := &cobra.Command{
		Use:   "receipt [ID]",
		Short: "Show what a sandbox read, changed and reached",
		Long:  "Show what a sandbox read, changed and reached.\n\n" + aboutAnyID + "it is the sandbox that last started in this folder.",
		Example: `  jetable receipt
  jetable receipt --html > receipt.html
  jetable receipt --json | jq .network`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeReceipts,
		RunE: func(cmd *cobra.Command, args []string) error {
			if list {
				return a.listReceipts(asJSON)
			} else if remove {
				return a.removeReceipt(cmd, args, force)
			} else if force {
				return errors.New("--force goes with --rm")
			}
			r, host, err := a.findReceipt(cmd, args)
			if err == nil && !follow {
				err = fetch(cmd.Context(), host, r, nil)
			}
			switch {
			case err != nil:
				return err
			case follow:
				return followReceipt(cmd.Context(), host, r, asJSON)
			case asHTML:
				return a.writePage(func(w io.Writer) error { return render.HTML(w, r) }, filepath.Join(r.Dir, render.PageFile))
			}
			report, err := r.FullReport()
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(report)
			}
			return paged(func(w io.Writer) { render.Text(w, report, all) })
		},
	}
	flags := command.Flags()
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	flags.BoolVar(&asHTML, "html", false, "print one self-contained page, with a timeline and the diff")
	flags.BoolVarP(&list, "list", "l", false, "list the receipts of every folder")
	flags.BoolVarP(&follow, "follow", "f", false, "print events as they happen, until the sandbox stops")
	flags.BoolVar(&all, "all", false, "also list git's own files in .git, and the whole of each turn")
	flags.BoolVar(&remove, "rm", false, "remove the receipt and its undo data")
	flags.BoolVar(&force, "force", false, "with --rm, also drop its held changes")
	command.MarkFlagsMutuallyExclusive("json", "html", "rm")
	command.MarkFlagsMutuallyExclusive("html", "list", "follow", "rm")
	return ofAnyHost(command)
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
		return errors.Join(err, printJSON(headers))
	}
	return errors.Join(err, paged(func(w io.Writer) { render.List(w, reports) }))
}

func followReceipt(ctx context.Context, host sandbox.Recorder, r *receipt.Receipt, asJSON bool) error {
	return host.Events(ctx, r, true, func(e receipt.Entry) {
		if line := render.Entry(e); asJSON {
			data, _ := json.Marshal(e)
			fmt.Println(render.SafeJSON(data))
		} else if line != "" {
			fmt.Println(line)
		}
	})
}

// writePage prints a page, or saves it at path when that would only fill a terminal.
func (a *app) writePage(page func(io.Writer) error, path string) error {
	if isTerminal(os.Stdout) {
		err := render.Save(page, path)
		if err == nil {
			a.say("open file://" + path + " in a browser, or redirect the output to save the page elsewhere")
		}
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	return errors.Join(page(out), out.Flush())
}

func printJSON[T *receipt.Report | []receipt.Header | []sandbox.Info | turnList | raceResult | bisection](value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err == nil {
		_, err = fmt.Println(render.SafeJSON(data))
	}
	return err
}
