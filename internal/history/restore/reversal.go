package restore

import (
	"cmp"
	"path"
	"slices"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// A goal says which of a record's entries are to stand.
type goal struct {
	// plan returns what is to be done with a path's held entries, or with its others.
	plan func(h *journal.History, held bool) journal.Outcome
	// redo, in its place, is the folder of the undo that is to be taken back.
	redo string
	// whole says that none is to stand, and partly that a path goes back as far as it can before a conflict.
	whole, partly bool
	conversation  bool
}

// A reversal is the work on one path.
type reversal struct {
	history *journal.History
	// work is carried out, and outcome is what is then noted. They differ for a redo.
	work    journal.Plan
	outcome journal.Outcome
	goal    *goal
	// force overwrites where there is a conflict, and override wherever there was an edit.
	force, override, byLine bool
	// stopped says that only a part was done.
	stopped bool
}

// reach does, folder by folder, what a goal takes.
func (b *job) reach(g goal) error {
	records, err := b.receipt.Records(b.store, g.conversation)
	for _, record := range records {
		b.run(string(record.Folder), record, func(folder *nofollow.Folder) ([]*target, []*reversal, error) {
			live, held := b.reversals(record, &g, false), b.reversals(record, &g, true)
			targets := make([]*target, len(live))
			for i, v := range live {
				targets[i] = &target{path: v.history.Path, want: v.aim(), decide: v.decide, reversal: v}
			}
			keepRepositoriesSound(folder, record, targets, b.Force && g.whole)
			if g.whole {
				targets = slices.Concat(targets, foldersAbove(record, targets), strays(folder, record, targets))
			}
			return targets, held, nil
		})
	}
	return err
}

func (b *job) reversals(record *journal.Record, g *goal, held bool) (all []*reversal) {
	for _, h := range record.Sorted() {
		v := &reversal{history: h, goal: g, force: b.Force, byLine: receipt.Mergeable(h.Path)}
		if g.redo != "" {
			v.planRedo(journal.Dir(g.redo, string(record.Folder)), journal.Dir(b.into, string(record.Folder)), held)
		} else {
			v.outcome = g.plan(h, held)
			v.work = v.outcome.Plan
		}
		v.outcome.Path, v.outcome.Held = h.Path, held
		if v.override = b.Force && g.whole && !held && slices.ContainsFunc(h.Entries, ownChange); v.override || !v.work.Empty() || !v.outcome.Empty() {
			if last := h.Last(held); !held || last != nil && (!last.Held.Scratch || b.Machine) {
				all = append(all, v)
			}
		}
	}
	return all
}

// foldersAbove returns targets that give their first times back to the folders whose own entries an earlier undo has taken back.
func foldersAbove(record *journal.Record, targets []*target) (more []*target) {
	seen := map[string]bool{}
	for _, t := range targets {
		seen[t.path] = true
	}
	for _, t := range targets {
		dir := path.Dir(t.path)
		if h := record.Paths[dir]; !seen[dir] && h != nil && h.Entries[0].Held == nil && h.Entries[0].Before.IsDir() {
			first := h.Entries[0].Before
			more = append(more, &target{path: dir, want: first, decide: func(now journal.Version) (journal.Version, error) {
				if now.IsDir() {
					now.ModTime = first.ModTime
				}
				return now, nil
			}})
		}
		seen[dir] = true
	}
	return more
}

// ownChange reports whether an entry is a change that the sandbox made on the host, or that was applied from it.
func ownChange(e *journal.Entry) bool {
	return e.Held == nil && e.Source.Author != journal.Undo && e.Changed()
}

// planRedo reverses the writes of the undo whose journal is in undo, and those of a redo that was cut short.
func (v *reversal) planRedo(undo, redo string, held bool) {
	h := v.history
	if _, done := h.OutcomeOf(redo, held); done {
		return
	}
	was, _ := h.OutcomeOf(undo, held)
	v.outcome.Off, v.outcome.On, v.outcome.Forced = was.On, was.Off, was.Forced
	for _, e := range h.Entries {
		if (e.Held != nil) == held && (e.Source.Dir == undo || e.Source.Dir == redo && !e.Finished) {
			if v.work.Off = append(v.work.Off, e); !e.Finished {
				v.outcome.Off = append(slices.Clip(v.outcome.Off), e)
			}
		}
	}
}

// aim returns what the path is to become if nobody else has touched it.
func (v *reversal) aim() journal.Version {
	if v.override && v.goal.whole {
		i := slices.IndexFunc(v.history.Entries, func(e *journal.Entry) bool { return e.Held == nil && e.Source.Author != journal.Undo })
		return v.history.Entries[i].Before
	}
	switch n := len(v.work.On); {
	case n > 0:
		return v.work.On[n-1].After
	case len(v.work.Off) > 0:
		return v.work.Off[0].Before
	}
	return journal.Version{}
}

// decide returns what the path is to become, given what it is.
func (v *reversal) decide(now journal.Version) (journal.Version, error) {
	if v.work.Empty() && !v.override {
		return now, nil
	}
	if path.Base(v.history.Path) == partial && v.history.Entries[0].Source.Author != journal.Sandbox {
		return journal.Version{}, nil // One run has left it, and another cleared it away.
	}
	if v.goal.redo == "" {
		if want, ok := v.recall(now); ok && (!v.override || want.Same(v.aim())) {
			return want, nil
		}
	}
	want, done := v.work.Carry(now, v.byLine)
	complete := len(done.Off) == len(v.work.Off) && len(done.On) == len(v.work.On)
	if complete && v.reverted(now, want) {
		want, complete = now, false
	}
	switch aim := v.aim(); {
	case complete && (!v.override || want.Same(aim) || now.IsFile() && v.keptContent(aim)):
		return want, nil
	case v.force || v.override:
		return v.overwrite(aim), nil
	case v.goal.partly && len(done.On) == 0 && !want.Same(now):
		v.outcome.Plan, v.stopped = done, true
		return want, nil
	case len(v.later()) > 0:
		return now, errLaterTurn
	}
	return now, errEdited
}

// keptContent reports whether only the mode or time of the file that was there at first was ever changed, also if it has been saved all the same.
func (v *reversal) keptContent(first journal.Version) bool {
	rewrote := func(e *journal.Entry) bool { return ownChange(e) && !e.Before.SameContent(e.After) }
	return first.Unread() || first.IsFile() && !slices.ContainsFunc(v.history.Entries, rewrote)
}

// recall is the history's, with an edit that has been made since its last entry merged in.
func (v *reversal) recall(now journal.Version) (journal.Version, bool) {
	last := v.history.Last(v.outcome.Held)
	if last == nil || last.InDoubt() || last.Explains(now) {
		return v.history.Recall(now, v.work, v.outcome.Held)
	}
	then, ok := v.history.Recall(last.After, v.work, v.outcome.Held)
	if !ok {
		return now, false
	}
	return journal.Merge(last.After, then, now, v.byLine)
}

// overwrite notes that the later entries go too, with whatever else was there.
func (v *reversal) overwrite(aim journal.Version) journal.Version {
	if v.outcome.Forced = true; v.goal.redo == "" && len(v.work.On) == 0 && len(v.work.Off) > 0 {
		v.outcome.Plan = v.history.Plan(v.outcome.Held, func(e *journal.Entry, stands bool) bool { return stands && e.Time < v.work.Off[0].Time })
	}
	return aim
}

// later returns the sandbox's changes that are to stay, and came after one that is to go.
func (v *reversal) later() (later []*journal.Entry) {
	if len(v.work.Off) == 0 {
		return nil
	}
	stays := v.history.Standing(journal.Forever)
	for _, e := range v.work.Off {
		delete(stays, e)
	}
	for _, e := range v.history.Entries {
		if stays[e] && e.Time > v.work.Off[0].Time && (e.Held != nil) == v.outcome.Held && e.Source.Author == journal.Sandbox && e.Changed() {
			later = append(later, e)
		}
	}
	return later
}

// reverted reports whether a later turn has itself taken back some of what is to go. That merges
// cleanly, but undoing the later turn would then bring it back, with no entry left to answer for it.
func (v *reversal) reverted(now, want journal.Version) bool {
	later := v.later()
	if len(later) == 0 || len(v.work.On) > 0 || v.goal.redo != "" {
		return false
	}
	both := journal.Plan{Off: slices.SortedFunc(slices.Values(slices.Concat(v.work.Off, later)), func(a, b *journal.Entry) int { return cmp.Compare(a.Time, b.Time) })}
	if _, exact := v.history.Recall(now, both, v.outcome.Held); exact && !want.Same(now) {
		return false // That undo will need no merge.
	}
	newestFirst, all := both.Carry(now, v.byLine)
	oldestFirst, rest := journal.Plan{Off: later}.Carry(want, v.byLine)
	remade := now.IsDir() && !oldestFirst.IsDir() // What is in it will keep it.
	return len(all.Off) == len(both.Off) && len(rest.Off) == len(later) && !remade && !newestFirst.Same(oldestFirst)
}
