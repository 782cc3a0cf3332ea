package restore

import (
	"path"
	"slices"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/nofollow"
)

const errStray refusal = "written just before the computer stopped, perhaps by the sandbox"

// strays returns a target for each path that the record lacks, and that was made or changed just before a power cut.
// Making a file risks nothing, so it waits for no sync. In a folder that the sandbox made it goes, and elsewhere it is named.
func strays(folder *nofollow.Folder, record *journal.Record, planned []*target) (targets []*target) {
	if len(record.Outages) == 0 {
		return nil
	}
	made, seenTo := map[string]bool{}, map[string]bool{}
	for _, t := range planned {
		seenTo[t.path] = true
	}
	_ = folder.Walk(".", func(name string, info nofollow.Info, _ error) error {
		var first, last *journal.Entry
		if h := record.Paths[name]; h != nil {
			first, last = h.First(false), h.Last(false)
		}
		if seenTo[name] || last != nil && last.After.Exists {
			made[name] = info.IsDir() && first != nil && !first.Before.IsDir()
		} else if slices.ContainsFunc(record.Outages, func(p journal.Period) bool { return p.Has(info.Changed) }) && name != "." {
			t := &target{path: name, decide: func(journal.Version) (journal.Version, error) { return journal.Version{}, nil }}
			if made[name] = made[path.Dir(name)] || path.Base(name) == partial; !made[name] {
				t.err = errStray
			}
			targets = append(targets, t)
		}
		return nil
	})
	return targets
}
