package share

import "github.com/jetable/jetable/internal/wire/fsproto"

// refusals are the paths at which the guest's last try to make a file failed. They keep
// what it has sent on for its new file from the file that is there instead.
type refusals struct{ recent, older map[string]bool }

// A refusal outlasts at least this many later ones, which is far more than a guest owes.
const rememberedRefusals = 1 << 12

func (r *refusals) has(path string) bool { return r.recent[path] || r.older[path] }

// note takes the outcome of a try.
func (r *refusals) note(path string, err error) {
	if err == nil || len(path) > fsproto.MaxPath {
		delete(r.recent, path)
		delete(r.older, path)
		return
	}
	if r.recent == nil || len(r.recent) >= rememberedRefusals {
		r.recent, r.older = map[string]bool{}, r.recent
	}
	r.recent[path] = true
}
