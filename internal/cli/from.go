package cli

import (
	"context"
	"fmt"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/settings"
)

// adoptSource brings up to date the receipt that --from names, and has the new sandbox take its agent and its folder.
func (a *app) adoptSource(project string, flags *settings.Flags) error {
	from := flags.From()
	if from.ID == "" {
		return nil
	}
	source, err := receipt.Find(a.dirs.Receipts(), from.ID)
	if err != nil {
		return err
	}
	if source.On != "" {
		if err := a.choose(source.On).Fetch(context.Background(), source, nil); err != nil {
			return fmt.Errorf("cannot fetch %s from %s: %w", source.Sandbox, source.On, err)
		}
	}
	if source.Agent != "" {
		flags.Default("agent", source.Agent)
	}
	if project != source.Project && hostpath.Within(source.Project, project) {
		flags.Default("repo", "true")
	}
	return nil
}
