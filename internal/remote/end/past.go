package end

import (
	"context"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/remote/listing"
	"github.com/jetable/jetable/internal/sandbox/local"
)

// A teller puts one folder's record in the terms of listings.
type teller struct {
	record *journal.Record
	base   listing.Listing
	// now scans the copy, and is only called for what the record has not stored.
	now func() view
	// sums are those of the contents that were read, and unread those of the uploaded files that never were.
	sums   map[content.Sum]listing.Sum
	unread map[*journal.Body]listing.Sum
	// versions has somewhere to read each content that was named.
	versions map[listing.Sum]journal.Version
}

func (t *task) sendPast(ctx context.Context, s *link.Stream, ask link.Past) {
	var scanned view
	defer func() {
		if scanned.folder != nil {
			_ = scanned.folder.Close()
		}
	}()
	tell := &teller{
		record: &journal.Record{}, sums: map[content.Sum]listing.Sum{}, unread: map[*journal.Body]listing.Sum{}, versions: map[listing.Sum]journal.Version{},
		now: sync.OnceValue(func() view {
			scanned, _ = t.scan(ask.Folder)
			return scanned
		}),
	}
	var past listing.Past
	var err error
	if tell.base, err = listing.Load(t.basePath(ask.Folder)); err == nil {
		if r := t.receipt(); r != nil {
			store := r.Content()
			defer store.Close()
			through := t.settle(ctx, r)
			past, err = tell.past(r, store, t.copyOf(ask.Folder), ask.After, through)
		}
	}
	if !reply(s, err) || past.Write(s) != nil {
		return
	}
	if wanted, err := listing.Read(s.In); err == nil {
		tell.find(wanted)
		_ = listing.SendContents(s, wanted, tell.versions)
	}
}

// settle returns a mark before which the record will not change.
func (t *task) settle(ctx context.Context, r *receipt.Receipt) journal.Mark {
	if !r.Running() {
		return journal.Forever
	}
	_ = local.At(t.dirs).Fetch(ctx, r, nil) // Held writes get their time from this,
	through := journal.Now()
	_ = local.At(t.dirs).Fetch(ctx, r, nil) // and this ends the steps that have begun since.
	return through
}

// past returns two steps for each stretch between two marks of the turns: how the sandbox found the paths, and how it left them.
func (tell *teller) past(r *receipt.Receipt, store *content.Store, folder string, after, through journal.Mark) (p listing.Past, err error) {
	if tell.record, err = r.Record(store, folder); err != nil {
		return p, err
	}
	cuts, err := cutsOf(r)
	if err != nil {
		return p, err
	}
	changes, err := held.List(r.Dir)
	if err != nil {
		return p, err
	}
	waiting := map[string]bool{}
	for _, c := range changes {
		waiting[c.Path] = waiting[c.Path] || c.Root == folder
	}
	tell.noteUnread()

	type stretch struct{ found, left listing.Step }
	stretches := map[int]*stretch{}
	for _, h := range tell.record.Sorted() {
		entries := slices.DeleteFunc(seen(h, waiting[h.Path]), func(e *journal.Entry) bool { return e.Time <= after || e.Time > through })
		for len(entries) > 0 {
			n, _ := slices.BinarySearch(cuts, entries[0].Time)
			first, last := entries[0], entries[0]
			for ; len(entries) > 0 && entries[0].Time <= cuts[n]; entries = entries[1:] {
				last = entries[0]
			}
			found, left := tell.entry(h.Path, first.Before), tell.entry(h.Path, last.After)
			if found.Alike(left) || h.Path == "." || last.After.IsSymlink() && left.Target == "" { // as after a crash
				continue
			}
			if stretches[n] == nil {
				stretches[n] = &stretch{listing.Step{Mark: journal.Forever, Aside: true, Listing: listing.Listing{}}, listing.Step{Listing: listing.Listing{}}}
			}
			s := stretches[n]
			s.found.Listing[h.Path], s.found.Mark = found, min(s.found.Mark, first.Time-1)
			s.left.Listing[h.Path], s.left.Mark = left, max(s.left.Mark, last.Time)
		}
	}
	for _, n := range slices.Sorted(maps.Keys(stretches)) {
		p.Steps = append(p.Steps, stretches[n].found, stretches[n].left)
	}
	p.Through = min(through, journal.Now())
	return p, nil
}

// cutsOf returns the marks at which a turn begins or ends, in order, and then Forever.
func cutsOf(r *receipt.Receipt) ([]journal.Mark, error) {
	turns, err := r.Turns()
	cuts := []journal.Mark{journal.Forever}
	for _, turn := range turns {
		cuts = append(cuts, turn.End)
		for _, span := range turn.Spans {
			cuts = append(cuts, span.From)
		}
	}
	slices.Sort(cuts)
	return cuts, err
}

// seen returns the sandbox's own changes to what it sees at a path. Where the copy has followed a held file, as a git config does, those to the copy count.
func seen(h *journal.History, waiting bool) []*journal.Entry {
	isHeld := waiting || h.Last(false) == nil
	return slices.DeleteFunc(slices.Clone(h.Entries), func(e *journal.Entry) bool {
		return e.Source.Author != journal.Sandbox || (e.Held != nil) != isHeld || isHeld && e.Held.Scratch
	})
}

// noteUnread learns the sums of the files that were only moved, or given another mode.
func (tell *teller) noteUnread() {
	for path, h := range tell.record.Paths {
		if first := h.Entries[0].Before; first.Unread() && looksLike(tell.base.At(path), first) {
			tell.unread[first.Body] = tell.base[path].Sum
		}
	}
}

func looksLike(e listing.Entry, v journal.Version) bool {
	return e.IsFile() && e.Size == v.Size && e.MTime == v.ModTime.UnixNano()
}

// entry describes a version, with its sum if that can be had.
func (tell *teller) entry(path string, v journal.Version) listing.Entry {
	e := listing.Of(path, v.Info)
	if !e.IsFile() {
		return e
	}
	var known bool
	if v.Unread() {
		if e.Sum, known = tell.unread[v.Body]; !known && looksLike(tell.now().now.At(path), v) {
			e.Sum = tell.now().now[path].Sum
		}
	} else if e.Sum, known = tell.sums[v.Sum()]; !known {
		if read, err := listing.OfVersion(path, v); err == nil {
			e.Sum, tell.sums[v.Sum()], tell.versions[read.Sum] = read.Sum, read.Sum, v
		}
	}
	return e
}

// find looks for the wanted contents that no step has read: among what the sandbox replaced, and then in the copy.
func (tell *teller) find(wanted listing.Listing) {
	lacks := func(e listing.Entry) bool {
		_, isWanted := wanted[e.Sum.String()]
		return e.IsFile() && isWanted && !tell.versions[e.Sum].Exists
	}
	for path, h := range tell.record.Paths {
		if lacks(tell.base.At(path)) {
			tell.entry(path, h.Entries[0].Before)
		}
	}
	if !slices.ContainsFunc(wanted.Sorted(), lacks) {
		return
	}
	v := tell.now()
	for path, e := range v.now {
		if !lacks(e) {
			continue
		}
		if info, err := v.folder.Lstat(path); err == nil {
			tell.versions[e.Sum] = journal.Opening(info, func() (*os.File, error) { return v.open(path) })
		}
	}
}
