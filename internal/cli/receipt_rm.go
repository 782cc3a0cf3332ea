package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/remote"
)

// removeReceipt is `jetable receipt --rm`.
func (a *app) removeReceipt(cmd *cobra.Command, id []string, force bool) error {
	if len(id) == 0 {
		return errors.New("--rm needs a receipt's ID; `jetable receipt --list` shows those there are")
	}
	r, host, err := a.findReceipt(cmd, id)
	if err != nil {
		return err
	}
	name := printable.Word(r.Sandbox)
	exists := fmt.Errorf("receipt %s stays while its sandbox %s runs or is kept; `jetable rm --force %[2]s` removes that", r.ID, name)
	if remote.Awaited(r) {
		switch err := host.Fetch(cmd.Context(), r, nil); {
		case err == nil && a.on != "" && remote.Awaited(r):
			return exists
		case remote.Awaited(r) && !force:
			return errors.Join(err, fmt.Errorf("%s may have changes on %s that are not fetched; --force removes receipt %s all the same", name, r.On, r.ID))
		}
	} else if r.Running() || a.isKept(r) {
		return exists
	}
	if !force {
		waiting, err := r.HeldChanges()
		if err != nil {
			return fmt.Errorf("%w; --force removes receipt %s all the same", err, r.ID)
		} else if len(waiting) > 0 {
			return fmt.Errorf("receipt %s holds %s; `jetable apply %[1]s` takes that, and --force drops it", r.ID, somePaths(waiting))
		}
	}
	if err := r.Remove(); err != nil {
		return err
	}
	a.say("removed receipt " + r.ID + " and its undo data")
	return nil
}

func somePaths(changes []receipt.Change) string {
	var paths []string
	for _, c := range changes {
		paths = append(paths, c.Path)
	}
	return printable.Line(receipt.Some(paths))
}
