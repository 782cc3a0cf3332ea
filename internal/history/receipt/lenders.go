package receipt

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/jetable/jetable/internal/history/held"
)

// Lenders returns the project's other receipts in which a path rule may have held something in a shared folder, the latest first.
func (r *Receipt) Lenders(folder string) (lenders []*Receipt) {
	root := filepath.Dir(r.Dir)
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		dir := filepath.Join(root, entry.Name())
		if !isID(entry.Name()) || entry.Name() == r.ID || !held.Has(dir, folder) {
			continue
		}
		if o, err := Open(dir); err == nil && o.Project == r.Project && !o.Review && o.On == "" {
			if now, known := o.Place(folder); known && now == resolved(folder) {
				lenders = append(lenders, o)
			}
		}
	}
	slices.SortFunc(lenders, func(a, b *Receipt) int { return b.LastStart().Compare(a.LastStart()) })
	return lenders
}
