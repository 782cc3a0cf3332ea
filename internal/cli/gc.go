package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/share/lasting"
	"github.com/jetable/jetable/internal/wall"
)

func init() {
	register(newGCCommand)
	registerCollector(collectReceipts)
}

// gcOptions are gc's flags, for each collector to heed.
type gcOptions struct {
	maxAge        time.Duration
	force, dryRun bool
}

// A collector removes one kind of leftover, and returns the bytes that this freed.
type collector func(*app, gcOptions) (int64, error)

var collectors []collector

// registerCollector adds to what `jetable gc` does. Call it from init.
func registerCollector(c collector) { collectors = append(collectors, c) }

const day = 24 * time.Hour

func newGCCommand(a *app) *cobra.Command {
	var o gcOptions
	var days uint16
	var all bool
	command := &cobra.Command{
		Use:   "gc",
		Short: "Free the space of old receipts, their undo data and other leftovers",
		Long: fmt.Sprintf(`Free the space of old receipts, their undo data and other leftovers.

A receipt goes %d days after its last use, or after one day while all of them
take over %s, oldest first. One whose sandbox still exists always stays.
One with held changes is listed, and stays unless --force is given.
A project's guest-only folders go as many days after its last sandbox.`,
			receipt.DefaultRetention.MaxAge/day, receipt.Bytes(receipt.DefaultRetention.MaxBytes)),
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) (err error) {
			if o.maxAge = time.Duration(days) * day; all {
				o.maxAge = 0
			}
			var total int64
			for _, collect := range collectors {
				freed, collectErr := collect(a, o)
				total, err = total+freed, errors.Join(err, collectErr)
			}
			a.say(o.would("freed ", "would free ") + receipt.Bytes(total))
			return err
		},
	}
	flags := command.Flags()
	flags.Uint16Var(&days, "days", uint16(receipt.DefaultRetention.MaxAge/day), "keep what was used in the last `N` days")
	flags.BoolVar(&all, "all", false, "the same as --days 0")
	flags.BoolVarP(&o.force, "force", "f", false, "also remove such receipts when they have held changes")
	flags.BoolVarP(&o.dryRun, "dry-run", "n", false, "only say what would go")
	return command
}

// would chooses the words for what was done, or for a dry run.
func (o gcOptions) would(done, dry string) string {
	if o.dryRun {
		return dry
	}
	return done
}

// retention is the default policy, which spares the receipts of sandboxes that exist.
func (a *app) retention() receipt.Retention {
	policy := receipt.DefaultRetention
	policy.InUse = a.isKept
	return policy
}

// isKept reports whether the receipt's sandbox still exists on this computer.
func (a *app) isKept(r *receipt.Receipt) bool {
	s, err := a.here().Open(context.Background(), r.Sandbox)
	return err == nil && s.Record().Receipt == r.ID
}

// collectDaily keeps the receipts bounded for those who never run gc, which is where its errors show.
func (a *app) collectDaily() {
	if !receipt.CollectDue(a.dirs.Receipts()) {
		return
	}
	wall.Tidy(a.dirs)
	_, _ = lasting.Collect(a.dirs, receipt.DefaultRetention.MaxAge, false)
	done, _ := receipt.Collect(a.dirs.Receipts(), a.retention())
	if a.sayUndoDataWent("removed", done.Changed); len(done.Changed) > 0 {
		a.say("`jetable gc --help` says how long receipts are kept")
	}
}

// sayUndoDataWent names each of the receipts, in a line for each project.
func (a *app) sayUndoDataWent(verb string, receipts []*receipt.Receipt) {
	ids := map[string][]string{}
	for _, r := range receipts {
		ids[r.Project] = append(ids[r.Project], r.ID+r.LastStart().Local().Format(" (Jan 2)"))
	}
	for _, project := range slices.Sorted(maps.Keys(ids)) {
		a.say(fmt.Sprintf("%s old undo data of %s: %s", verb, printable.Line(project), strings.Join(ids[project], ", ")))
	}
}

func collectReceipts(a *app, o gcOptions) (int64, error) {
	policy := a.retention()
	policy.MaxAge, policy.Force, policy.DryRun = o.maxAge, o.force, o.dryRun
	done, err := receipt.Collect(a.dirs.Receipts(), policy)
	if len(done.Removed) > 0 {
		a.say(o.would("removed ", "would remove ") + receipt.Count(len(done.Removed), "receipt"))
	}
	a.sayUndoDataWent(o.would("removed", "would remove"), done.Changed)
	for _, h := range done.Holding {
		a.say(printable.Line(fmt.Sprintf("kept receipt %s of %s, which holds %s", h.ID, h.Project, somePaths(h.Changes))))
	}
	if len(done.Holding) > 0 {
		a.say("`jetable apply ID` takes held changes; `jetable gc --all --force` drops them, with all undo data")
	}
	return done.Bytes, err
}
