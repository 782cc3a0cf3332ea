package journal_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/test/fixture/standin"
	"github.com/jetable/jetable/test/fixture/tree"
)

func TestDeletingATreeTakesFewSyncsAndOneLookAtEachPath(t *testing.T) {
	const folders = 300
	files := map[string]string{}
	for i := range folders {
		files[fmt.Sprintf("d/%03d/file", i)] = fmt.Sprint(i)
	}
	names := slices.Sorted(maps.Keys(files))
	// Each returns where the tree then is.
	for name, before := range map[string]func(*standin.Sandbox) string{
		"as it was": func(*standin.Sandbox) string { return "d" },
		"after mv":  func(s *standin.Sandbox) string { s.Rename("d", "trash"); return "trash" },
		"after chmod -R": func(s *standin.Sandbox) string {
			for _, name := range names {
				s.Chmod(name, 0o600)
			}
			return "d"
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { // whose clock stands still, so that no pause ends the burst
				s, looks, syncs := start(t, files), 0, 0
				first := tree.Take(t, s.Project)
				var err error
				must(t, s.Journal.Close())
				s.Journal, err = journal.Open(s.JournalDir(), s.Project, s.Journal.Store(), journal.Options{
					Ahead: func(string, nofollow.Info) bool { looks++; return true },
				})
				must(t, err)

				top := before(s)
				looks = 0
				for _, name := range names {
					synced := s.Journal.Synced()
					if s.Remove(top + name[1:]); s.Journal.Synced() != synced {
						syncs++
					}
				}
				if syncs > 20 || looks > 2*folders+1 {
					t.Errorf("%d files in as many folders took %d syncs and %d looks", folders, syncs, looks)
				}
				_, err = restore.Undo(s.Stop(), restore.Options{})
				must(t, err)
				tree.Take(t, s.Project).Expect(t, first)
			})
		})
	}
}
