package cli

import "github.com/jetable/jetable/internal/share/lasting"

func init() { registerCollector(collectGuestOnly) }

func collectGuestOnly(a *app, o gcOptions) (int64, error) {
	freed, err := lasting.Collect(a.dirs, o.maxAge, o.dryRun)
	if freed > 0 {
		a.say(o.would("removed", "would remove") + " guest-only folders that are no longer used")
	}
	return freed, err
}
