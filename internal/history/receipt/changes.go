package receipt

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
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

// A Change is the net effect of a sandbox on one path.
type Change struct {
	// Path is relative to the project, or absolute in another shared folder.
	Path string `json:"path"`
	Kind Kind   `json:"kind"`
	// Held says that the change waits for `jetable apply`.
	Held bool `json:"held"`
	// From is the path that a renamed file had.
	From string `json:"from,omitempty"`
	Dir  bool   `json:"directory,omitempty"`
	// Undone says that the host's path is back to what it was.
	Undone bool `json:"undone,omitempty"`
	// Edited says that someone else has changed the host's path too.
	Edited bool      `json:"edited,omitempty"`
	Time   time.Time `json:"time,omitzero"`

	Old, New Side `json:"-"`

	inGit bool
}

// A Side is a path before or after a change.
type Side struct {
	journal.Version
	// Folder and Name say where on the host it is. Its content is there, unless it is Saved.
	Folder, Name string
}

// Open opens a regular file's content.
func (s Side) Open() (*os.File, error) {
	if s.Saved != "" {
		return s.Version.Open()
	}
	folder, err := nofollow.OpenResolved(s.Folder)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.OpenFile(s.Name, os.O_RDONLY)
}

// InGit reports whether the change is git's own bookkeeping, which hooks and settings are not.
func (c Change) InGit() bool { return c.inGit }

// AppliedDir is where `jetable apply` keeps its journals.
func (r *Receipt) AppliedDir() string { return filepath.Join(r.Dir, "applied") }

// Journals returns, by shared folder, the journals of what reached the host.
func (r *Receipt) Journals() (map[string][]string, error) { return journal.Find(r.Dir, r.AppliedDir()) }

// Resolve returns the path, without symlinks, that a shared folder had when
// the sandbox ran. A symlink that has appeared since may be the guest's.
func (r *Receipt) Resolve(folder string) string {
	if then, err := journal.Folder(journal.Dir(r.Dir, folder)); err == nil {
		return then
	}
	if folder == r.Project {
		return resolved(folder)
	}
	return folder
}

// Namer returns a function that names a path of a shared folder as a receipt does.
func (r *Receipt) Namer() func(folder, name string) string {
	project := r.Resolve(r.Project)
	return func(folder, name string) string {
		if folder == project || folder == r.Project {
			return text(name)
		}
		return text(path.Join(folder, name))
	}
}

// Changes returns what the sandbox changed and what it holds, sorted by path.
// A new time alone is no change, and a folder is listed only if nothing in it is.
func (r *Receipt) Changes() ([]Change, error) {
	changes, err := r.HeldChanges()
	if err != nil {
		return nil, err
	}
	journals, err := r.Journals()
	if err != nil {
		return nil, err
	}
	for folder, dirs := range journals {
		history, err := journal.Changes(0, dirs...)
		if err != nil {
			return nil, err
		}
		changes = append(changes, r.finish(liveChanges(folder, history))...)
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes, nil
}

// host looks at a shared folder. One that is gone, or cannot be read, has nothing in it.
type host struct {
	folder  *nofollow.Folder
	speller *nofollow.Speller
	changed map[string]bool
}

// openHost takes the paths that will be asked about.
func openHost(dir string, changed map[string]bool) host {
	folder, _ := nofollow.OpenResolved(dir)
	return host{folder, folder.Speller(), changed}
}

func (h host) close() {
	if h.folder != nil {
		_ = h.folder.Close()
	}
}

// lstat returns what is at name, and what name leads to. They differ where
// case is ignored, and it leads to the file of another changed path.
func (h host) lstat(name string) (own, found nofollow.Info) {
	if h.folder == nil {
		return own, found
	}
	if found, _ = h.folder.Lstat(name); !found.Exists {
		return found, found
	}
	if listed := h.speller.Spell(name); listed != name && h.changed[listed] {
		return own, found
	}
	return found, found
}

// has reports whether now, which is at name, has the type, mode and content of v.
func (h host) has(name string, now nofollow.Info, v journal.Version) bool {
	if now.Exists != v.Exists || now.Mode != v.Mode || now.Target != v.Target {
		return false
	}
	return !v.IsFile() || now.Size == v.Size && (v.Saved == "" || h.folder.Holds(name, v.Open))
}

func liveChanges(folder string, history []journal.Change) (changes []Change) {
	paths := map[string]bool{}
	for _, c := range history {
		paths[c.Path] = true
	}
	h := openHost(folder, paths)
	defer h.close()
	for _, c := range history {
		old := c.First()
		now, _ := h.lstat(c.Path)
		left, current := c.Left, c.Explains(now)
		if current {
			left = now
		}
		back := h.has(c.Path, now, old)
		switch {
		case current && back, !old.Exists && !left.Exists:
			continue
		case old.Exists && old.Mode == left.Mode && (old.IsDir() || old.IsFile() && old.Saved == "" && c.Original == nil):
			continue
		}
		undone := !current && (back || h.has(c.Path, now, c.Before))
		change := Change{
			Kind: kindOf(old.Info, left), Dir: old.IsDir() && !left.Exists || left.IsDir(), Time: c.Time.Time(),
			Undone: undone, Edited: c.Original != nil || !current && !undone,
			Old: Side{old, folder, c.Path}, New: Side{journal.Version{Info: now}, folder, c.Path},
		}
		if undone {
			change.New.Info = left // It is only there to tell renames by.
		}
		changes = append(changes, change)
	}
	return pairRenames(changes)
}

// HeldVersion returns the guest's version of a held path.
func HeldVersion(c held.Change) (journal.Version, error) {
	if c.Data == "" {
		return journal.Version{}, nil
	}
	info, err := nofollow.Lstat(c.Data)
	info.Mode &^= os.ModeSetuid
	if !info.IsDir() {
		info.Mode &^= os.ModeSetgid
	}
	return journal.Version{Info: info, Saved: c.Data}, err
}

// Stamp returns the stamp that package held would take of info.
func Stamp(info nofollow.Info) held.Stamp {
	if !info.Exists {
		return held.Stamp{}
	}
	return held.Stamp{Present: true, Mode: info.Mode, Size: info.Size, MTime: info.ModTime.UnixNano()}
}

// HeldChanges returns the changes that wait for `jetable apply`, and would alter the host.
func (r *Receipt) HeldChanges() ([]Change, error) {
	waiting, err := held.List(r.Dir)
	if err != nil {
		return nil, err
	}
	changes := []Change{}
	paths := map[string]map[string]bool{}
	for _, c := range waiting {
		if paths[c.Root] == nil {
			paths[c.Root] = map[string]bool{}
		}
		paths[c.Root][c.Path] = true
	}
	var h host
	var root, folder string
	defer func() { h.close() }()
	for _, c := range waiting {
		if c.Root != root {
			h.close()
			root, folder = c.Root, r.Resolve(c.Root)
			h = openHost(folder, paths[root])
		}
		guest, err := HeldVersion(c)
		now, found := h.lstat(c.Path)
		if os.IsNotExist(err) || err == nil && h.has(c.Path, now, guest) {
			continue // The running sandbox has replaced it, or the host has the same.
		} else if err != nil {
			return nil, err
		}
		changes = append(changes, Change{
			Kind: kindOf(now, guest.Info), Held: true, Dir: now.IsDir() && !guest.Exists || guest.IsDir(),
			Edited: !c.Base.Matches(Stamp(now)) && !c.Base.Matches(Stamp(found)), Time: guest.Changed,
			Old: Side{journal.Version{Info: now}, folder, c.Path}, New: Side{guest, folder, c.Path},
		})
	}
	return r.finish(changes), nil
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

// pairRenames joins each deleted file with a created one that is the same file, unchanged.
func pairRenames(changes []Change) []Change {
	deleted := map[nofollow.ID]int{}
	for i, c := range changes {
		if c.Kind == Deleted && !c.Dir {
			deleted[c.Old.ID] = i
		}
	}
	for i, c := range changes {
		from, ok := deleted[c.New.ID]
		if ok && c.Kind == Created && changes[from].Old.Same(c.New.Info) && changes[from].Undone == c.Undone {
			changes[i].Kind, changes[i].Old = Renamed, changes[from].Old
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
