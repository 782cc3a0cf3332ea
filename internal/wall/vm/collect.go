package vm

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/image"
)

// CollectTemplates removes the templates in root that drop chooses, by their
// image's ID and last use. It returns the bytes that they held.
func CollectTemplates(root string, dryRun bool, drop func(imageID string, used time.Time) bool) (freed int64) {
	entries, _ := os.ReadDir(filepath.Join(root, "saved"))
	for _, entry := range entries {
		id, _, _ := strings.Cut(entry.Name(), "-")
		if info, err := entry.Info(); err == nil && drop(id, info.ModTime()) {
			dir := filepath.Join(root, "saved", entry.Name())
			_, own := image.Space(dir)
			if freed += own; !dryRun {
				discardTemplate(dir)
			}
		}
	}
	if !dryRun {
		disk.SweepWorkDirs(filepath.Join(root, "work"))
	}
	return freed
}
