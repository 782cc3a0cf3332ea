package journal

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/host/computer"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// An Author is who wrote a journal.
type Author int

// The authors. A redo and a rewind are undos too.
const (
	Sandbox Author = iota
	Apply
	Undo
)

// A Source is one journal of a folder.
type Source struct {
	Dir    string
	Author Author
}

// An Entry is one change to one path.
type Entry struct {
	Path string
	// Time is when it began, and tells it from the path's other entries.
	Time          Mark
	Before, After Version
	Source        *Source
	// Held is nil for a change to the host's folder.
	Held   *Holding
	Origin Origin
	// Finished says that the apply or undo that made it came to its end, and did not fail at its path.
	Finished bool
	// Open says that no mark has followed it, so that a writer which still runs may add to it.
	Open bool

	// doubts are when the writer may have gone on unrecorded, before it was killed or lost its power.
	doubts []Period
	// torn is set if the computer has restarted since, so that the path may be as it was at any point up to ended.
	torn  *sitting
	ended time.Time
	// wrote says that After's content is not one that was only moved there.
	wrote bool
	// idle says that no operation is known to have come to it.
	idle bool
}

// Holding says more of a held change.
type Holding struct {
	// Base is what the host had.
	Base    Version
	Ino     uint64
	Scratch bool
}

// Changed reports whether the entry is more than a new time.
func (e *Entry) Changed() bool { return e.InDoubt() || !e.Before.Same(e.After) }

// A Record is all that the journals of one folder say.
type Record struct {
	Header
	// Paths has each path that any of them touched.
	Paths map[string]*History
	// Outages are when the computer may have lost its power with changes unrecorded.
	Outages []Period
}

// Sorted returns the histories by path.
func (r *Record) Sorted() []*History {
	return slices.SortedFunc(maps.Values(r.Paths), func(a, b *History) int { return cmp.Compare(a.Path, b.Path) })
}

// Read joins journals of one folder, which may be in use. The first that exists gives the header.
func Read(store *content.Store, sources ...Source) (*Record, error) {
	r := &Record{Paths: map[string]*History{}}
	var all []*Entry
	for _, source := range sources {
		h, err := ReadHeader(source.Dir)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		} else if r.Version == 0 {
			r.Header = h
		}
		s, err := load(source.Dir)
		if err != nil {
			return nil, err
		}
		entries := s.steps(store, &source)
		all = append(all, r.annotate(s, store, &source, entries)...)
	}
	slices.SortFunc(all, func(a, b *Entry) int { return cmp.Compare(a.Time, b.Time) })
	joinUnread(all)
	for _, e := range all {
		// A temporary file, or one that was saved ahead and then left alone, is of no further interest.
		if e.Time.witness(); e.Held != nil || e.InDoubt() || e.Before.IsDir() || !e.idle && (e.Before.Exists || e.After.Exists || e.torn != nil) {
			h := r.history(e.Path)
			h.Entries = append(h.Entries, e)
		}
	}
	maps.DeleteFunc(r.Paths, func(_ string, h *History) bool { return !h.resolve() })
	return r, nil
}

func (r *Record) history(path string) *History {
	if r.Paths[path] == nil {
		r.Paths[path] = &History{Path: path}
	}
	return r.Paths[path]
}

func (s stored) steps(store *content.Store, source *Source) []*Entry {
	entries := make([]*Entry, len(s.lines))
	for n, l := range s.lines {
		e := &Entry{Path: string(l.Path), Time: l.Time, Before: l.version(store), Source: source, ended: l.Time.Time()}
		if s.saved[n] && e.Before.IsFile() {
			e.Before.Body = Saved(savedPath(source.Dir, n))
		}
		switch state, left := decodeSlot(s.slots, n); state {
		case slotUntouched:
			e.After, e.idle = e.Before, true
		case slotBusy:
			e.After, e.doubts = e.Before, []Period{{To: left.ModTime.Add(longestOperation)}}
		case slotAbsent:
			e.ended = left.Changed
		default:
			e.ended = left.Changed
			if e.After.Info = left; left.IsFile() {
				e.After.Body, e.wrote = &Body{}, state == slotWritten
			}
			e.After.UID, e.After.GID = e.Before.UID, e.Before.GID
		}
		entries[n] = e
	}
	return entries
}

// annotate adds a journal's notes to its steps, and returns all of its entries.
func (r *Record) annotate(s stored, store *content.Store, source *Source, steps []*Entry) (entries []*Entry) {
	var session struct {
		lease          Mark
		boot           string
		start, settled int
	}
	// endSession doubts the last steps if the computer restarted while they had a lease.
	endSession := func(count int, nextBoot string) {
		if session.boot == "" || session.boot == nextBoot {
			return
		}
		outage := Period{session.lease.Time().Add(-leaseTime - clockSlack), session.lease.Time().Add(time.Second)}
		own := steps[min(session.start, count):count]
		if tear(own); session.lease != 0 {
			r.Outages = append(r.Outages, outage)
			for _, e := range own {
				e.doubts = append(e.doubts, outage)
			}
		}
	}
	var outcomes []*outcomeLine
	var earlierSteps, earlierHeld int // those of the writers before this one
	for _, n := range s.notes {
		switch {
		case n.Start != nil:
			if endSession(*n.Start, n.Boot); n.Boot != session.boot {
				session.start, session.lease = *n.Start, 0
			}
			session.settled, session.boot = *n.Start, n.Boot
			earlierSteps, earlierHeld = min(*n.Start, len(steps)), len(entries)
		case n.Lease != 0:
			session.lease = n.Lease
		case n.Settled != nil:
			for _, e := range steps[min(session.settled, *n.Settled):*n.Settled] {
				if e.After.Attrs == nil && e.Before.Attrs != nil {
					e.After.Attrs = nofollow.Attrs{}
				}
			}
			session.lease, session.settled = 0, *n.Settled
		case n.End != nil:
			after := &steps[n.End.Step].After
			if after.Target, after.Attrs = string(n.End.Target), n.End.Attrs; after.IsFile() && !n.End.Sum.IsZero() {
				after.Body = Stored(store, n.End.Sum)
			}
		case n.Found != nil && steps[n.Found.Step].Before.IsFile():
			*steps[n.Found.Step].Before.Body = *Stored(store, n.Found.Sum)
		case n.Held != nil:
			l := n.Held
			entries = append(entries, &Entry{
				Path: string(l.Path), Time: l.Time, Before: l.Before.version(store), After: l.After.version(store), Source: source,
				Held: &Holding{l.Base.version(store), l.Ino, l.Scratch}, Origin: l.Origin,
			})
		case n.Outcome != nil:
			outcomes = append(outcomes, n.Outcome)
		case n.Done != 0:
			n.Done.witness()
			reached := r.takeOutcomes(outcomes, n.Done, source)
			for _, e := range slices.Concat(steps[:earlierSteps], entries[:earlierHeld]) {
				e.Finished = e.Finished || reached[e.Path] || source.Author == Apply // which has no outcomes
			}
			for _, e := range slices.Concat(steps[earlierSteps:], entries[earlierHeld:]) {
				ok, named := reached[e.Path]
				e.Finished = e.Finished || e.Time < n.Done && (ok || !named)
			}
			outcomes = nil
		}
	}
	endSession(len(steps), computer.Boot())
	for _, e := range steps[session.settled:] {
		e.Open = true
	}
	return append(entries, steps...)
}

// takeOutcomes returns, for each path that has one, whether it became what it was to.
func (r *Record) takeOutcomes(outcomes []*outcomeLine, done Mark, source *Source) map[string]bool {
	reached := map[string]bool{}
	for _, o := range outcomes {
		path := string(o.Path)
		if ok, named := reached[path]; ok || !named {
			reached[path] = !o.Failed
		}
		if !o.Failed {
			h := r.history(path)
			h.switches = append(h.switches, switching{time: done, source: source, line: o})
		}
	}
	return reached
}

// Uses returns the stored contents that the record refers to.
func (r *Record) Uses() (uses []content.Use) {
	for _, h := range r.Paths {
		for _, e := range h.Entries {
			versions := []Version{e.Before, e.After}
			if e.Held != nil {
				versions = append(versions, e.Held.Base)
			}
			for _, v := range versions {
				if v.Body != nil && v.Body.store != nil {
					uses = append(uses, content.Use{Sum: v.Body.sum, Size: v.Size})
				}
			}
		}
	}
	return uses
}
