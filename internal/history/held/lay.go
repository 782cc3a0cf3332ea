package held

import (
	"slices"
	"time"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/disk"
)

// A Laid is what a new sandbox is to see at a path, in place of the host's file.
type Laid struct {
	Path    string
	Version journal.Version
	journal.Holding
}

// Given reports whether the version is only there to be seen. It is no change, and does not wait unless the guest makes it one.
func (l Laid) Given() bool { return !l.Scratch && l.Base.Same(l.Version) }

// Lay has the guest see the versions. No sandbox has used the store yet.
func (s *Store) Lay(store *content.Store, layer []Laid) error {
	const perLine = 1000
	twins := map[uint64]uint64{}
	for some := range slices.Chunk(layer, perLine) {
		var records []record
		for _, l := range some {
			given := l.Given()
			l.Base = Keep(store, l.Base).Version(store)
			edits, err := s.Put(l.Path, l.Version, l.Holding, twins)
			if err != nil {
				return err
			}
			path, entry := disk.RawString(l.Path), edits[len(edits)-1].Entry
			if records = append(records, record{Path: path, Entry: entry, Time: time.Now().UnixMilli()}); given {
				v, _ := s.versionOf(*entry)
				records = append(records, record{Path: path, Aside: &v, Given: true})
			}
		}
		if err := s.create(); err != nil {
			return err
		}
		if err := s.write(records); err != nil {
			return err
		}
	}
	return store.Sync()
}
