package receipt

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// Stale returns the files of the project that the sandbox read, and that have changed on the host since. Its work may rest on them.
func (r *Receipt) Stale() (stale []string, err error) {
	reads, err := r.reads()
	if err != nil || len(reads) == 0 {
		return nil, err
	}
	record, err := r.Record(r.Content(), r.Project)
	if err != nil {
		return nil, err
	}
	changes, err := held.List(r.Dir)
	if err != nil {
		return nil, err
	}
	waiting := map[string]held.Change{}
	for _, c := range changes {
		if c.Root == r.Project {
			waiting[c.Path] = c
		}
	}
	h := r.openHost(r.Project, func(string) bool { return false })
	defer h.close()
	for _, name := range slices.Sorted(maps.Keys(reads)) {
		now, _ := h.look(name)
		var changed bool
		if c, waits := waiting[name]; waits {
			changed = c.Base.Present && !c.Base.Is(r.Content(), now)
		} else if history := record.Paths[name]; history != nil {
			changed = !slices.ContainsFunc(history.Entries, func(e *journal.Entry) bool { return e.Explains(now) })
		} else if changed = now.Changed.After(reads[name]); !now.Exists {
			changed = h.folder != nil && emptiedAfter(h.folder, path.Dir(name), reads[name])
		}
		if changed {
			stale = append(stale, name)
		}
	}
	return stale, nil
}

// reads says from when each file that was read could have changed unseen. A conversation that goes on has what was read before, too.
func (r *Receipt) reads() (map[string]time.Time, error) {
	reads := map[string]time.Time{}
	note := func(since time.Time) func(Entry) {
		return func(e Entry) {
			if e.Read == nil || !nofollow.Valid(e.Read.Path) || !Mergeable(e.Read.Path) {
				return
			}
			if _, known := reads[e.Read.Path]; !known && since.IsZero() {
				reads[e.Read.Path] = e.Time
			} else if !known {
				reads[e.Read.Path] = since
			}
		}
	}
	if err := r.Entries(note(r.copied())); err != nil || !r.Continues {
		return reads, err
	}
	if source, err := Open(filepath.Join(filepath.Dir(r.Dir), r.Source)); err == nil {
		_ = source.Entries(note(r.Started))
	}
	return reads, nil
}

// emptiedAfter tells a file that the user has deleted from one that only the guest ever had, as far as that can be told.
func emptiedAfter(folder *nofollow.Folder, dir string, when time.Time) bool {
	info, _ := folder.Lstat(dir)
	if !info.IsDir() && dir != "." {
		return emptiedAfter(folder, path.Dir(dir), when)
	}
	return info.Changed.After(when)
}
