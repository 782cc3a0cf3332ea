package cli

import (
	"time"

	"github.com/jetable/jetable/internal/gateway/cache"
	"github.com/jetable/jetable/internal/history/receipt"
)

func init() { registerCollector(collectPackages) }

func collectPackages(a *app, o gcOptions) (int64, error) {
	freed := (&cache.Cache{Dir: a.dirs.Packages(), Limit: cache.Limit}).Trim(time.Now().Add(-o.maxAge), o.dryRun)
	if freed > 0 {
		a.say(o.would("removed ", "would remove ") + receipt.Bytes(freed) + " of the package cache")
	}
	return freed, nil
}
