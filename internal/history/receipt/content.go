package receipt

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/host/disk"
)

// contentDir, beside the receipts, has a store for each project.
const contentDir = ".content"

// Content returns the store of what the project's files once held.
func (r *Receipt) Content() *content.Store {
	return content.Open(filepath.Join(filepath.Dir(r.Dir), contentDir, disk.NameFor(r.Project)))
}

// uses returns the contents that the receipt refers to.
func (r *Receipt) uses() ([]content.Use, error) {
	uses, err := held.Uses(r.Dir)
	records, readErr := r.Records(r.Content(), true)
	for _, record := range records {
		uses = append(uses, record.Uses()...)
	}
	return uses, errors.Join(err, readErr)
}

// contentShares divides the size of each store among its receipts, by how much they refer to.
func contentShares(all []*Receipt) map[*Receipt]int64 {
	shares, totals, sizes := map[*Receipt]int64{}, map[string]int64{}, map[string]int64{}
	for _, r := range all {
		uses, _ := r.uses()
		for _, use := range uses {
			shares[r] += min(use.Size, 1<<36)
		}
		totals[r.Content().Dir()] += shares[r]
	}
	for dir := range totals {
		sizes[dir] = sizeOf(dir)
	}
	for r, share := range shares {
		dir := r.Content().Dir()
		shares[r] = int64(float64(sizes[dir]) * float64(share) / float64(max(totals[dir], 1)))
	}
	return shares
}

// sweepContent removes what no receipt refers to from one store, or from each if only is empty. It passes over
// those that a sandbox is writing to. While any receipt cannot be read, it cannot tell, and removes nothing.
func sweepContent(root, only string) (freed int64, all error) {
	entries, err := os.ReadDir(filepath.Join(root, contentDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	for _, entry := range entries {
		dir := filepath.Join(root, contentDir, entry.Name())
		if only != "" && dir != only || !entry.IsDir() {
			continue
		}
		before := sizeOf(dir)
		err := content.Sweep(dir, func() (uses []content.Use, err error) {
			receipts, err := List(root)
			for _, r := range receipts {
				if r.Content().Dir() == dir {
					more, readErr := r.uses()
					uses, err = append(uses, more...), errors.Join(err, readErr)
				}
			}
			return uses, err
		})
		if freed += max(before-sizeOf(dir), 0); !errors.Is(err, disk.ErrLocked) {
			all = errors.Join(all, err)
		}
	}
	return freed, all
}
