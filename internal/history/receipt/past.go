package receipt

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// A Sight is what a sandbox saw at a path, at some point.
//
// Its Base is what the host would have now if nobody but that sandbox had been there since. So to apply the
// difference takes back the sandbox's later turns, and keeps the user's edits and other sandboxes' work.
type Sight struct {
	held.Laid
	// Now is what the folder has.
	Now journal.Version
	// Own says that the sandbox's record has the path, and Holds that it has held it at some time.
	Own, Holds bool
	// Invented says that none of it comes from the host's file.
	Invented bool
	// MovedTo is where a content that was never stored has gone, if that is known.
	MovedTo string
}

// A past puts together one folder as it was at a point.
type past struct {
	Point
	store *content.Store
	own   *journal.Record
	// later has, for each path, the first change that any of the project's sandboxes made to the host afterwards.
	later map[string]*journal.Entry
	// moved says where each content that was never stored has last been put.
	moved map[*journal.Body]*journal.Entry
	lower host
}

// Sights returns what a sandbox saw at each path that it, or a later one, has changed. What the user alone
// has edited is in no record. lower is the folder, or a copy of it; with alone, no other sandbox has changed that.
func (r *Receipt) Sights(folder string, at Point, lower string, alone bool) (map[string]*Sight, error) {
	p := past{Point: at, store: r.Content(), later: map[string]*journal.Entry{}, moved: map[*journal.Body]*journal.Entry{}}
	opened, _ := nofollow.OpenResolved(lower)
	p.lower = host{lower, opened, opened.Speller(), func(string) bool { return false }}
	defer p.lower.close()
	var err error
	if p.own, err = r.Record(p.store, folder); err != nil {
		return nil, err
	}
	p.note(p.own)
	for _, other := range r.alongside(at.Host, alone) {
		if record, err := other.Record(p.store, folder); err == nil { // One that is damaged is as an edit of the user's.
			p.note(record)
		}
	}
	sights := map[string]*Sight{}
	for name := range p.later {
		sights[name] = p.sight(&journal.History{Path: name})
	}
	for name, h := range p.own.Paths {
		if slices.ContainsFunc(h.Entries, func(e *journal.Entry) bool { return e.Held == nil || !e.Held.Scratch }) {
			sights[name] = p.sight(h)
		}
	}
	if at.Turn == AsLeft && !r.Running() && r.wasKilled() {
		err = p.addUnrecorded(r, folder, sights)
	}
	return sights, err
}

// alongside returns the project's other receipts that have been used since a moment.
func (r *Receipt) alongside(since journal.Mark, none bool) []*Receipt {
	if none {
		return nil
	}
	all, _ := List(filepath.Dir(r.Dir))
	return slices.DeleteFunc(all, func(o *Receipt) bool {
		return o.ID == r.ID || o.Project != r.Project || o.Trial || !o.lastUse().After(since.Time()) && !o.Running()
	})
}

func (r *Receipt) wasKilled() (killed bool) {
	_ = r.Entries(func(e Entry) { killed = e.Start || killed && e.Exit == nil })
	return killed
}

func (p *past) note(record *journal.Record) {
	for name, h := range record.Paths {
		for _, e := range h.Entries {
			if e.Held != nil {
				continue
			}
			if first := p.later[name]; e.Time > p.Host && (first == nil || e.Time < first.Time) {
				p.later[name] = e
			}
			if last := p.moved[e.After.Body]; e.After.Unread() && (last == nil || e.Time > last.Time) {
				p.moved[e.After.Body] = e
			}
		}
	}
}

func (p *past) sight(h *journal.History) *Sight {
	s := &Sight{Laid: held.Laid{Path: h.Path}, Own: len(h.Entries) > 0, Holds: h.First(true) != nil}
	_, s.Now = p.lower.look(h.Path)
	var last, hold *journal.Entry
	var since []*journal.Entry
	for _, e := range h.Entries {
		switch {
		case e.Held != nil && p.had(e):
			hold = e
		case e.Held != nil:
		case e.Time > p.Host:
			since = append(since, e)
		default:
			if last = e; e.Source.Author == journal.Apply && e.Changed() {
				hold = nil
			}
		}
	}
	s.Version = s.Now
	if next := p.later[h.Path]; next != nil {
		s.Version = next.Before
	}
	// What was found later stands if it is what the sandbox left, or an edit that it saw.
	if last != nil && !last.Explains(s.Version) && (!s.Version.Exists || s.Version.ModTime.After(p.Host.Time())) {
		s.Version = last.After
	}
	origin := s.Version
	if hold != nil && !hold.Held.Scratch && (last == nil || !hold.Held.Base.Same(hold.After)) {
		s.Version, s.Ino, origin = hold.After, hold.Held.Ino, hold.Held.Base
		s.Invented = !origin.Exists && s.Ino == 0
	} else if !s.Now.Exists && s.Version.IsFile() { // It will have no base, and must not pass for the guest's own.
		s.Ino = 1<<61 | s.Version.ID.Inode
	}
	s.Base = carry(h.Path, origin, since)
	if e := p.moved[s.Version.Body]; e != nil && s.Version.Unread() {
		s.MovedTo = e.Path
	}
	if s.Version = p.find(s.Version, s.Now); s.Base.Matches(s.Version) {
		s.Base = s.Version
	}
	return s
}

// carry returns what a sandbox's later entries make of a version, without anyone else's edits.
func carry(name string, v journal.Version, later []*journal.Entry) journal.Version {
	v, done := journal.Plan{On: later}.Carry(v, Mergeable(name))
	switch {
	case len(done.On) == len(later):
		return v
	case isIndex(name): // Any `git status` rewrites it.
		return later[len(later)-1].After
	}
	// No file is this, so `apply` reports the conflict.
	return journal.Version{Info: nofollow.Info{Exists: true, Size: 1, ModTime: time.Unix(0, 1)}}
}

func (p *past) had(e *journal.Entry) bool {
	if e.Fetched() && p.Turn != AsLeft {
		return e.Origin.Made <= p.Held
	}
	return e.Time <= p.Held && (p.Turn == AsLeft || e.Source.Author == journal.Sandbox || !p.own.Paths[e.Path].First(true).Fetched())
}

// find looks in the folder for a content that was never stored, as that of a file whose folder was renamed.
func (p *past) find(v, now journal.Version) journal.Version {
	if !v.Unread() {
		return v
	}
	if e := p.moved[v.Body]; e != nil && !sameStamp(v, now) {
		_, now = p.lower.look(e.Path)
		if e.After.Matches(now) {
			v.Body = now.Body
		}
	} else if sameStamp(v, now) {
		v.Body = now.Body
	}
	return v
}

func sameStamp(a, b journal.Version) bool {
	return a.IsFile() && b.IsFile() && a.Size == b.Size && a.ModTime.Equal(b.ModTime)
}

// addUnrecorded adds the held writes that a sandbox made after its last mark.
func (p *past) addUnrecorded(r *Receipt, folder string, sights map[string]*Sight) error {
	waiting, err := held.List(r.Dir)
	for _, c := range waiting {
		if v, err := c.Version(); err == nil && c.Root == folder && c.Lender == "" {
			s := &Sight{Laid: held.Laid{Path: c.Path, Version: v}, Own: true, Holds: true, Invented: !c.Base.Present && (r.Source == "" || sights[c.Path] == nil || sights[c.Path].Invented)}
			_, s.Now = p.lower.look(c.Path)
			s.Base, sights[c.Path] = c.Base.Version(p.store), s
		}
	}
	return err
}

// OwnFiles returns what belonged to the sandbox alone at a mark that a snapshot took: its guest-only files, pipes and sockets.
func (r *Receipt) OwnFiles(folder string, mark journal.Mark) (layer []held.Laid, err error) {
	record, err := r.Record(r.Content(), folder)
	if err != nil {
		return nil, err
	}
	for _, h := range record.Sorted() {
		for _, e := range slices.Backward(h.Entries) {
			if e.Held == nil || e.Time > mark {
				continue
			}
			if e.Held.Scratch && !e.Held.Base.Matches(e.After) && !e.After.Unread() {
				layer = append(layer, held.Laid{Path: h.Path, Version: e.After, Holding: *e.Held})
			}
			break
		}
	}
	return layer, nil
}
