package restore

import (
	"bytes"
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/gitfile"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// Once the user has used a repository of which a sandbox holds its own version, the two have
// parted, and its files mean nothing one by one: a branch is in either of two, and a commit
// may rest on any object. So apply goes by refs instead, whatever Force says.

// A parting is such a git directory. Paths in its maps are relative to dir.
type parting struct {
	folder *nofollow.Folder
	store  *content.Store
	record *journal.Record
	dir    string
	// since is when the sandbox can first have seen it, and name is the sandbox's.
	since time.Time
	name  string
	// changes has those that were set aside too.
	changes map[string]held.Change
	graph   *gitfile.Graph

	// host has the refs as they are, and next as they are to be. The others are packed-refs at the start and in the guest.
	host, next, basePacked, guestPacked gitfile.Refs
	// diverted says where the guest's value of a ref went instead.
	diverted map[string]string
	verdicts map[string]verdict
}

// A verdict is what becomes of a change, unless it is applied as any other.
type verdict struct {
	// aside is for one that is dealt with, and force for one whose conflict is only in appearance.
	aside, force bool
	refusal      error
	listAs       string
	// rebase is its base from now on. For one that waits for a merge, it is what that brings.
	rebase *held.Stamp
	// seen is the host's version that is forced.
	seen journal.Version
}

// maxRefsFile bounds what is read of a file with refs in it.
const maxRefsFile = 128 << 20

// gitDirsOf returns the git directories that the changes reach into, by path, with those changes.
func gitDirsOf(folder *nofollow.Folder, changes []held.Change) map[string]map[string]held.Change {
	paths := make([]string, len(changes))
	for i, c := range changes {
		paths[i] = c.Path
	}
	found, byDir := findRepositories(folder, slices.Values(paths)), map[string]map[string]held.Change{}
	for _, c := range changes {
		if dir, rest, ok := found.gitDirOf(c.Path); ok {
			if byDir[dir] == nil {
				byDir[dir] = map[string]held.Change{}
			}
			byDir[dir][rest] = c
		}
	}
	return byDir
}

// now returns the host's version of a file.
func (p *parting) now(name string) journal.Version {
	info, _ := p.folder.Lstat(path.Join(p.dir, name))
	return journal.Live(p.folder, path.Join(p.dir, name), info)
}

// base returns the version that the guest started from.
func (p *parting) base(name string) journal.Version {
	now := p.now(name)
	if c, ok := p.changes[name]; ok && !c.Base.Is(p.store, now) {
		return c.Base.Version(p.store)
	}
	return now
}

// guest returns the version that the guest has.
func (p *parting) guest(name string) journal.Version {
	if c, ok := p.changes[name]; ok {
		v, _ := c.Version()
		return v
	}
	return p.now(name)
}

// waits reports whether the guest has a change to a file that has not been dealt with.
func (p *parting) waits(name string) bool {
	c, ok := p.changes[name]
	return ok && !c.Aside
}

// conflicts reports whether both have changed a file, and differently.
func (p *parting) conflicts(name string) bool {
	c, ok := p.changes[name]
	return ok && !c.Base.Is(p.store, p.now(name)) && !p.guest(name).Same(p.now(name))
}

// used reports whether anyone has written to the host's history or index since the sandbox began.
func (p *parting) used() bool {
	for name, c := range p.changes {
		if c.Aside || (isState(name) || isIndex(name)) && p.conflicts(name) {
			return true
		}
	}
	newer := func(name string, info nofollow.Info, _ error) error {
		if rest, _ := below(p.dir, name); info.IsFile() && isState(rest) && !info.ModTime.Before(p.since) {
			return fs.SkipAll
		}
		return nil
	}
	return slices.ContainsFunc(stateNames, func(part string) bool { return p.folder.Walk(path.Join(p.dir, part), newer) != nil })
}

func text(v journal.Version) string {
	if !v.IsFile() {
		return ""
	}
	data, _ := v.Bytes(maxRefsFile)
	return string(data)
}

// valueOf returns what a file such as HEAD says.
func valueOf(v journal.Version) string {
	if v.Size > 4096 {
		return ""
	}
	return strings.TrimSpace(text(v))
}

// readRefs reports whether all three sides' refs can be read.
func (p *parting) readRefs() bool {
	var errs [3]error
	p.host, errs[0] = gitfile.ReadRefs(p.folder.FS(p.dir), "refs/")
	p.basePacked, errs[1] = gitfile.ParsePackedRefs(strings.NewReader(text(p.base("packed-refs"))), "refs/")
	p.guestPacked, errs[2] = gitfile.ParsePackedRefs(strings.NewReader(text(p.guest("packed-refs"))), "refs/")
	return cmp.Or(errs[:]...) == nil
}

// sides returns a ref's value at the start and in the guest, which is "" where there was none.
// base is "?" where it is not known, as when it was packed and the user has packed refs since.
func (p *parting) sides(ref string) (base, guest string) {
	_, loose := p.changes[ref]
	_, packed := p.changes["packed-refs"]
	if !loose && p.basePacked[ref] == p.guestPacked[ref] {
		return p.host[ref], p.host[ref]
	}
	base, guest = p.basePacked[ref], p.guestPacked[ref]
	if repacked := p.now("packed-refs"); !packed && repacked.Exists && !repacked.ModTime.Before(p.since) {
		base = "?"
	}
	if loose && p.base(ref).IsFile() {
		base = cmp.Or(valueOf(p.base(ref)), "?")
	}
	if base == p.host[ref] && p.movedByUser(ref) { // The guest has seen their commit, and may have reset it.
		base = "?"
	}
	if loose && p.guest(ref).IsFile() {
		guest = valueOf(p.guest(ref))
	}
	return base, guest
}

// movedByUser reports whether a loose ref has been written since the sandbox began, and not by an apply.
func (p *parting) movedByUser(ref string) bool {
	now := p.now(ref)
	if !now.IsFile() || now.ModTime.Before(p.since) {
		return false
	}
	h := p.record.Paths[path.Join(p.dir, ref)]
	return h == nil || !slices.ContainsFunc(h.Entries, func(e *journal.Entry) bool { return e.Held == nil && e.After.Matches(now) })
}

// staged reports whether the host's index has other entries than another version of it. What `git status` writes does not count.
func (p *parting) staged(name string, other journal.Version, hashSize int) bool {
	entries := func(v journal.Version) (all []gitfile.Entry, err error) {
		if !v.Exists {
			return nil, nil
		}
		data, err := v.Bytes(held.MaxBase * 8)
		if err != nil {
			return nil, err
		}
		err = gitfile.ReadIndex(bytes.NewReader(data), hashSize, func(e gitfile.Entry) {
			all = append(all, gitfile.Entry{Path: e.Path, Object: e.Object, Mode: e.Mode, Stage: e.Stage, Skipped: e.Skipped})
		})
		return all, err
	}
	ours, err := entries(p.now(name))
	theirs, otherErr := entries(other)
	return err != nil || otherErr != nil || !slices.Equal(ours, theirs)
}

// objects has the objects of both sides.
type objects struct{ *parting }

func (o objects) Open(name string) (fs.File, error) {
	name = path.Join("objects", name)
	if c, ok := o.changes[name]; ok && !o.now(name).Exists && o.guest(name).IsFile() {
		return journal.OpenSaved(c.Data)
	}
	return o.folder.FS(o.dir).Open(name)
}

func (o objects) Glob(pattern string) ([]string, error) {
	names, err := fs.Glob(o.folder.FS(path.Join(o.dir, "objects")), pattern)
	for name := range o.changes {
		if rest, ok := strings.CutPrefix(name, "objects/pack/"); ok {
			if matches, _ := path.Match(pattern, "pack/"+rest); matches {
				names = append(names, "pack/"+rest)
			}
		}
	}
	return names, err
}
