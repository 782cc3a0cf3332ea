package receipt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/jetable/jetable/internal/history/journal"
)

// Compare returns the changes that turn the folders as one sandbox left them into the folders as another did.
func Compare(a, b *Receipt) ([]Change, error) {
	if resolved(a.Project) != resolved(b.Project) {
		return nil, fmt.Errorf("receipt %s is of %s, and %s of %s; compare two of one folder", a.ID, a.Project, b.ID, b.Project)
	}
	folders := map[string]bool{}
	for _, r := range []*Receipt{a, b} {
		records, err := r.Records(r.Content(), false)
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			folders[string(record.Folder)] = true
		}
	}
	changes := []Change{}
	for folder := range folders {
		old, oldErr := a.left(folder)
		now, nowErr := b.left(folder)
		if err := cmp.Or(oldErr, nowErr); err != nil {
			return nil, err
		}
		either := maps.Clone(old)
		maps.Copy(either, now)
		for name := range either {
			if from, to := seen(old[name], now[name]), seen(now[name], old[name]); !from.Same(to) && !from.Matches(to) {
				changes = append(changes, changeOf(folder, name, from, to))
			}
		}
	}
	changes = b.finish(changes)
	slices.SortFunc(changes, func(x, y Change) int { return cmp.Compare(x.Path, y.Path) })
	return changes, nil
}

func (r *Receipt) left(folder string) (map[string]*Sight, error) {
	at, err := r.PointAt(AsLeft, func() {})
	if err != nil {
		return nil, err
	}
	now, _ := r.Place(folder)
	return r.Sights(folder, at, now, false)
}

// seen returns a sandbox's version of a path. If no sandbox has changed the host's since, that is what the other's rests on.
func seen(own, other *Sight) journal.Version {
	switch {
	case own != nil:
		return own.Version
	case other.Holds:
		return other.Base
	}
	return other.Now
}
