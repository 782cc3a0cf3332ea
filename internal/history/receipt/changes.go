package receipt

import (
	"cmp"
	"path"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/settings/pathrule"
)

// Kind is what happened to a path.
type Kind string

// The kinds of change.
const (
	Created  Kind = "created"
	Modified Kind = "modified"
	Deleted  Kind = "deleted"
	Renamed  Kind = "renamed"
)

// A Change is the net effect of a sandbox, or of some of its turns, on one path.
type Change struct {
	// Path is relative to the project, or absolute in another shared folder.
	Path string `json:"path"`
	Kind Kind   `json:"kind"`
	// Held says that the change waits for `jetable apply`.
	Held bool `json:"held"`
	// Lender is the receipt of the earlier sandbox that made a held change, which this one saw too.
	Lender string `json:"held_by,omitempty"`
	// From is the path that a renamed file had.
	From string `json:"from,omitempty"`
	Dir  bool   `json:"directory,omitempty"`
	// Undone says that the change has been taken back.
	Undone bool `json:"undone,omitempty"`
	// Edited says that someone else has changed the host's path too.
	Edited bool `json:"edited,omitempty"`
	// Conflict says that a held change cannot be merged with that. Old is then what the host has now.
	Conflict bool      `json:"conflict,omitempty"`
	Time     time.Time `json:"time,omitzero"`

	Old, New Side `json:"-"`

	inGit bool
	// entries made the change.
	entries []*journal.Entry
}

// A Side is a path before or after a change.
type Side struct {
	journal.Version
	// Folder and Name say which path it is, by the folder's path when the sandbox ran.
	Folder, Name string
}

// InGit reports whether the change is git's own bookkeeping, which hooks and settings are not.
func (c Change) InGit() bool { return c.inGit }

// Alone returns a version that differs from New by this change alone, and so has the edits that
// others made in between. It returns Old, and false, if those cannot be told apart.
func (c Change) Alone() (journal.Version, bool) {
	if journal.Unbroken(c.entries) {
		return c.Old.Version, true
	}
	if old, done := (journal.Plan{Off: c.entries}).Carry(c.New.Version, true); len(done.Off) == len(c.entries) {
		return old, true
	}
	return c.Old.Version, false
}

// Mergeable reports whether the lines of a path may be merged. Those of git's own files mean nothing apart.
func Mergeable(name string) bool {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if nofollow.Alike(path.Base(name), ".git") {
			return false
		}
	}
	return true
}

// Changes returns what the sandbox changed and what it holds, sorted by path, or only what it did during some spans.
// A new time alone is no change, and a folder is listed only if nothing in it is.
func (r *Receipt) Changes(during ...journal.Span) ([]Change, error) {
	all, err := r.ChangesDuring(during)
	if err != nil {
		return nil, err
	}
	return all[0], nil
}

// ChangesDuring is Changes for each of several sets of spans.
func (r *Receipt) ChangesDuring(each ...[]journal.Span) ([][]Change, error) {
	store := r.Content()
	records, err := r.Records(store, false)
	if err != nil {
		return nil, err
	}
	waiting, err := held.List(r.Dir)
	if err != nil {
		return nil, err
	}
	holds, err := r.heldChanges(store, waiting)
	if err != nil {
		return nil, err
	}
	all := make([][]Change, len(each))
	for i, spans := range each {
		if all[i] = []Change{}; len(spans) == 0 {
			all[i] = append(all[i], holds...)
		}
	}
	for _, record := range records {
		v := r.view(record, waiting)
		for i, spans := range each {
			all[i] = append(all[i], r.finish(v.changes(spans))...)
		}
		v.host.close()
	}
	for _, changes := range all {
		slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	}
	return all, nil
}

func kindOf(old, now nofollow.Info) Kind {
	switch {
	case !old.Exists:
		return Created
	case !now.Exists:
		return Deleted
	}
	return Modified
}

func changeOf(folder, name string, old, now journal.Version) Change {
	return Change{
		Kind: kindOf(old.Info, now.Info), Dir: old.IsDir() && !now.Exists || now.IsDir(),
		Old: Side{old, folder, name}, New: Side{now, folder, name},
	}
}

// pairRenames joins each deleted file with a created one that is the same file, unchanged.
func pairRenames(changes []Change) []Change {
	deleted := map[nofollow.ID]int{}
	for i, c := range changes {
		if c.Kind == Deleted && !c.Dir && c.Old.ID != (nofollow.ID{}) {
			deleted[c.Old.ID] = i
		}
	}
	for i, c := range changes {
		from, ok := deleted[c.New.ID]
		if ok && c.Kind == Created && changes[from].Old.Info.Same(c.New.Info) && changes[from].Old.Matches(c.New.Version) && changes[from].Undone == c.Undone {
			changes[i].Kind, changes[i].Old, changes[i].entries = Renamed, changes[from].Old, nil
			changes[from].Kind = ""
			delete(deleted, c.New.ID)
		}
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return c.Kind == "" })
}

// finish names the changes, and drops the folders that came or went with what was in them.
func (r *Receipt) finish(changes []Change) []Change {
	name := r.Namer()
	above := map[string]bool{}
	for i := range changes {
		c := &changes[i]
		c.Path = name(c.New.Folder, c.New.Name)
		kind := pathrule.KindOf(c.New.Mode)
		if !c.New.Exists {
			kind = pathrule.KindOf(c.Old.Mode)
		}
		c.inGit = (r.Review || !c.Held) && pathrule.IsGitBookkeeping(c.Path, kind)
		if c.Kind == Renamed {
			c.From = name(c.Old.Folder, c.Old.Name)
		}
		for _, p := range []string{c.Path, c.From} {
			for dir := path.Dir(p); !above[dir]; dir = path.Dir(dir) {
				above[dir] = true
			}
		}
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return c.Dir && c.Kind != Modified && above[c.Path] })
}
