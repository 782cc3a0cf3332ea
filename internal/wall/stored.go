package wall

import (
	"fmt"
	"time"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wall/enclosure"
)

// Persister returns the driver of a plan whose sandbox is kept.
func Persister(plan driver.Plan) (driver.Persister, error) {
	if persister, ok := As[driver.Persister](plan.Wall()); ok {
		return persister, nil
	}
	return nil, fmt.Errorf("the %s wall cannot keep a sandbox; use %s", plan.Wall(), settings.Choices(settings.WallsWith(settings.Saves)))
}

// SavedBy returns the driver whose saved memory is in a guest's folder, if any is.
func SavedBy(dir string) (driver.Persister, bool) {
	for _, persister := range each[driver.Persister]() {
		if persister.HasMemory(dir) {
			return persister, true
		}
	}
	return nil, false
}

// CollectTemplates is driver.Collector's Collect, for every wall.
func CollectTemplates(d dirs.Dirs, dryRun bool, drop func(imageID string, used time.Time) bool) (freed int64) {
	for _, collector := range each[driver.Collector]() {
		freed += collector.Collect(d, dryRun, drop)
	}
	return freed
}

// Tidy frees what the walls have cached for guests that no longer run, and keeps every template.
func Tidy(d dirs.Dirs) { CollectTemplates(d, false, func(string, time.Time) bool { return false }) }

// Trees returns the copies of images' files that some walls run, by their images' IDs.
func Trees(d dirs.Dirs) map[string]enclosure.Tree { return enclosure.Trees(d) }
