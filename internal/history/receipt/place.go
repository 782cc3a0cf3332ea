package receipt

import (
	"os"
	"path/filepath"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// From says in which folder the user is, since a shared folder that was moved may be there.
func (r *Receipt) From(dir string) *Receipt {
	r.from = resolved(dir)
	return r
}

// Place returns where a shared folder is now: where it was, or else at or above the folder given
// to From, or else under another name beside where it was. If it is at none of them, known is false.
func (r *Receipt) Place(folder string) (now string, known bool) {
	then := r.Resolve(folder)
	h, err := journal.ReadHeader(journal.Dir(r.Dir, folder))
	if err != nil && then == r.Resolve(r.Project) {
		h, err = journal.ReadHeader(journal.Dir(r.Dir, r.Project))
	}
	if err != nil || h.Identity == nil {
		return then, true
	} else if id, ok := identify(then); ok && id.Same(*h.Identity) {
		return then, true
	}
	var places []string
	for dir := r.from; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		places = append(places, dir)
	}
	beside, _ := os.ReadDir(filepath.Dir(then))
	for _, entry := range beside {
		if entry.IsDir() {
			places = append(places, filepath.Join(filepath.Dir(then), entry.Name()))
		}
	}
	for _, dir := range places {
		if id, ok := identify(dir); ok && id == *h.Identity && id.Distinct() {
			return dir, true
		}
	}
	return then, false
}

func identify(dir string) (nofollow.Identity, bool) {
	folder, err := nofollow.OpenResolved(dir)
	if err != nil {
		return nofollow.Identity{}, false
	}
	defer folder.Close()
	return folder.Identity(), true
}
