package cli

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/wall"
)

func init() { registerCollector(collectTrees) }

// collectTrees removes the copied files of images that are gone, and with --all of every image.
func collectTrees(a *app, o gcOptions) (freed int64, err error) {
	for id, tree := range wall.Trees(a.dirs) {
		if _, err := (image.Store{Dir: a.dirs.Images()}).ByID(id); o.maxAge > 0 && !errors.Is(err, image.ErrNotFound) {
			continue
		}
		var size int64
		_ = filepath.WalkDir(tree.Dir, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				if info, err := entry.Info(); err == nil {
					size += info.Size()
				}
			}
			return nil
		})
		if !o.dryRun {
			if failed := tree.Remove(); errors.Is(failed, disk.ErrLocked) {
				continue
			} else if failed != nil {
				return freed, failed
			}
		}
		freed += size
	}
	return freed, nil
}
